#pragma once

// An .npz file is a zip archive with a member NAME.npy for each array.

#include <lt/io.h>

#include "io/common/loader.h"
#include "io/disk/input_file.h"
#include "io/disk/output_file.h"

namespace lt::io {

void load_npz(InputFile& file, Loader& loader);
void write_npz(OutputFile& file, const NamedTensors& tensors, const NpzOptions& options);

}  // namespace lt::io
