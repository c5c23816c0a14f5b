#include "device/region.h"

#include <lt/shape.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace lt::device {
namespace {

/// `count` elements, with the steps between them in bytes.
struct Run {
  const std::byte* from;
  std::int64_t from_step;
  std::byte* to;
  std::int64_t to_step;
  std::int64_t count;
};

template <std::size_t Bytes>
void copy_strided(const Run run) {
  for (std::int64_t i = 0; i < run.count; ++i)
    std::memcpy(run.to + (i * run.to_step), run.from + (i * run.from_step), Bytes);
}

void copy_run(const Run& run, std::int64_t bytes) {
  if (run.from_step == bytes && run.to_step == bytes)
    return static_cast<void>(std::memcpy(run.to, run.from, run.count * bytes));
  switch (bytes) {
    case 1: return copy_strided<1>(run);
    case 2: return copy_strided<2>(run);
    case 4: return copy_strided<4>(run);
    default: return copy_strided<8>(run);
  }
}

/// Calls `visit(strided, step, dense, count)` for each run along the last dimension: its start in
/// the buffer, the step between its elements and its start among the region's own, all in bytes.
template <class Visit>
void for_each_run(const Region& region, const Visit& visit) {
  if (std::ranges::count(region.sizes, 0) != 0) return;
  const auto bytes = static_cast<std::int64_t>(region.element_bytes);
  const std::int64_t length = region.sizes.empty() ? 1 : region.sizes.back();
  const std::int64_t stride = region.sizes.empty() ? 1 : region.strides.back();
  std::array<std::int64_t, max_rank> position{};
  std::int64_t offset = region.offset;
  for (std::int64_t done = 0;; done += length) {
    visit(offset * bytes, stride * bytes, done * bytes, length);
    std::size_t axis = std::max<std::size_t>(region.sizes.size(), 1) - 1;
    for (; axis > 0 && position[axis - 1] + 1 == region.sizes[axis - 1]; --axis) {
      offset -= std::exchange(position[axis - 1], 0) * region.strides[axis - 1];
    }
    if (axis == 0) return;
    ++position[axis - 1];
    offset += region.strides[axis - 1];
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
  const auto bytes = static_cast<std::int64_t>(region.element_bytes);
  for_each_run(region, [&](auto strided, auto step, auto dense, auto count) {
    copy_run({from + strided, step, to + dense, bytes, count}, bytes);
  });
}

void copy_into_region(const std::byte* from, const Region& region, std::byte* to) {
  const auto bytes = static_cast<std::int64_t>(region.element_bytes);
  for_each_run(region, [&](auto strided, auto step, auto dense, auto count) {
    copy_run({from + dense, bytes, to + strided, step, count}, bytes);
  });
}

}  // namespace lt::device
