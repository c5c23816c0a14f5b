#pragma once

#include "io/input_file.h"
#include "io/loader.h"

namespace lt::io {

void load_shards(InputFile& index, Loader& loader);

}  // namespace lt::io
