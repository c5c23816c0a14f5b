#include "device/region.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace lt::device {
namespace {

template <std::size_t Bytes>
void copy_strided(const std::byte* from, std::int64_t stride, std::int64_t count, std::byte* to) {
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(to + (i * Bytes), from + (i * stride * Bytes), Bytes);
}

void copy_run(const std::byte* from, std::int64_t stride, std::int64_t count, std::size_t bytes,
              std::byte* to) {
  if (stride == 1) return static_cast<void>(std::memcpy(to, from, count * bytes));
  switch (bytes) {
    case 1: return copy_strided<1>(from, stride, count, to);
    case 2: return copy_strided<2>(from, stride, count, to);
    case 4: return copy_strided<4>(from, stride, count, to);
    default: return copy_strided<8>(from, stride, count, to);
  }
}

}  // namespace

std::int64_t Region::count() const {
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) product *= size;
  return product;
}

std::int64_t Region::extent() const {
  std::int64_t last = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) last += (sizes[i] - 1) * strides[i];
  return count() == 0 ? 0 : last + 1;
}

void copy_region(const std::byte* from, const Region& region, std::byte* to) {
  if (std::ranges::count(region.sizes, 0) != 0) return;
  const std::int64_t length = region.sizes.empty() ? 1 : region.sizes.back();
  const std::int64_t stride = region.sizes.empty() ? 1 : region.strides.back();
  std::vector<std::int64_t> position(std::max<std::size_t>(region.sizes.size(), 1) - 1);
  std::int64_t offset = region.offset;
  while (true) {
    copy_run(from + (offset * region.element_bytes), stride, length, region.element_bytes, to);
    to += length * region.element_bytes;
    std::size_t axis = position.size();
    for (; axis > 0 && position[axis - 1] + 1 == region.sizes[axis - 1]; --axis) {
      offset -= std::exchange(position[axis - 1], 0) * region.strides[axis - 1];
    }
    if (axis == 0) return;
    ++position[axis - 1];
    offset += region.strides[axis - 1];
  }
}

}  // namespace lt::device
