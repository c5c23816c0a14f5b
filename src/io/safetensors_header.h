#pragma once

// A safetensors file is a little-endian 64-bit length, that many bytes of JSON that describe the
// tensors, and then their elements, with nothing between or after them.

#include <cstdint>
#include <vector>

#include "io/input_file.h"
#include "io/safetensors_entry.h"

namespace lt::io {

struct Header {
  /// Where the entries' offsets count from.
  std::uint64_t data_start = 0;
  std::vector<Entry> entries;
};

/// Reads the header and checks it in full, so that every entry's bytes are known to be in the file.
Header read_header(InputFile& file);

}  // namespace lt::io
