#pragma once

#include <lt/dtype.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lt::io {

/// What a header says about one tensor.
struct Entry {
  std::string name{};
  /// The type as the file spells it, and ours if we have it.
  std::string type_name{};
  std::optional<DType> dtype{};
  std::vector<std::int64_t> sizes{};
  /// Where the elements are in their source.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool big_endian = false;
  bool column_major = false;

  std::uint64_t bytes() const { return end - begin; }
};

/// Nothing on overflow. A size of zero does not excuse the others, since strides multiply them.
std::optional<std::uint64_t> byte_count(const std::vector<std::int64_t>& sizes, std::uint64_t bits);

/// The complaint about a type that we lack. It continues a sentence whose subject is the tensor.
std::string unsupported_type_message(std::string_view type_name);

}  // namespace lt::io
