#pragma once

#include "io/common/loader.h"
#include "io/disk/input_file.h"

namespace lt::io {

/// Loads a sharded model: every safetensors file that `index` names.
void load_shards(InputFile& index, Loader& loader);

}  // namespace lt::io
