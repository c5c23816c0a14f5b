#pragma once

#include "io/common/loader.h"
#include "io/disk/input_file.h"

namespace lt::io {

void load_shards(InputFile& index, Loader& loader);

}  // namespace lt::io
