#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lt::device {

/// Some elements of a buffer, in row-major order. All but `element_bytes` count elements.
struct Region {
  std::size_t element_bytes = 1;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;

  std::int64_t count() const;
  /// From the first element to just past the last.
  std::int64_t extent() const;
  std::size_t bytes() const { return count() * element_bytes; }
  bool is_dense() const { return sizes.empty() || (sizes.size() == 1 && strides[0] == 1); }

  static Region of_bytes(std::size_t offset, std::int64_t count) {
    return {1, {count}, {1}, static_cast<std::int64_t>(offset)};
  }
};

// In host memory. These touch no element outside the region, and allocate nothing.

/// From the region of the buffer that starts at `from`, into dense memory.
void copy_region(const std::byte* from, const Region& region, std::byte* to);
/// From dense memory, into the region of the buffer that starts at `to`.
void copy_into_region(const std::byte* from, const Region& region, std::byte* to);

}  // namespace lt::device
