#pragma once

// A safetensors file is a little-endian 64-bit length, that many bytes of JSON that describe the
// tensors, and then their elements, with nothing between or after them.

#include <lt/io.h>

#include <vector>

#include "io/common/entry.h"
#include "io/common/header_budget.h"
#include "io/disk/input_file.h"

namespace lt::io {

struct Header {
  std::vector<Entry> entries;
  TextMap metadata;
};

/// Reads the header and checks it in full, so that every entry's bytes are known to be in the file.
/// All of it is charged to `budget`.
Header read_safetensors_header(InputFile& file, HeaderBudget& budget);

}  // namespace lt::io
