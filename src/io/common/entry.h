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
  /// The type as the file spells it, and the matching `DType` if lt supports that type.
  std::string type_name{};
  std::optional<DType> dtype{};
  std::vector<std::int64_t> sizes{};
  /// The byte range of the elements in their `Source`.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool big_endian = false;
  bool column_major = false;

  std::uint64_t bytes() const { return end - begin; }
};

/// Returns the bytes that a tensor of these sizes takes at `bits` per element, or nothing on
/// overflow. The other sizes are checked even if one is zero, because the strides are their
/// products.
std::optional<std::uint64_t> byte_count(const std::vector<std::int64_t>& sizes, std::uint64_t bits);

/// Returns the error text for an unsupported type. It continues a sentence whose subject is the
/// tensor.
std::string unsupported_type_message(std::string_view type_name);

}  // namespace lt::io
