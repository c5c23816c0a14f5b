#pragma once

// The pieces of a GGUF file.

#include "io/scratch_files.h"

namespace lt::test_files::gguf {

inline std::string word(std::uint32_t value) { return bytes_of<std::uint32_t>({value}); }

inline std::string text(const std::string& value) {
  return bytes_of<std::uint64_t>({value.size()}) + value;
}

inline std::string start(std::uint64_t tensors, std::uint64_t pairs, std::uint32_t version = 3) {
  return "GGUF" + word(version) + bytes_of<std::uint64_t>({tensors, pairs});
}

/// The innermost size comes first.
inline std::string description(const std::string& name, const std::vector<std::int64_t>& sizes,
                               std::uint32_t type, std::uint64_t offset = 0) {
  return text(name) + word(sizes.size()) + bytes_of(sizes) + word(type) +
         bytes_of<std::uint64_t>({offset});
}

}  // namespace lt::test_files::gguf
