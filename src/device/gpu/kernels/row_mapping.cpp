#include "device/gpu/kernels/row_mapping.h"

#include <algorithm>

#include "device/gpu/kernels/kernel.h"

namespace lt::gpu {
namespace {

/// With fewer elements for each lane, combining the lanes would cost more than it saves.
constexpr std::int64_t kElementsPerLane = 8;
/// This many neighbouring work-items make one fully coalesced memory transaction.
constexpr std::int64_t kRowsAcross = 32;
constexpr std::int64_t kGroupsPerUnit = 8;
/// Bounds on a lane's elements in one part of a row: enough to pay for the extra launches, and no
/// more than it can sum accurately.
constexpr std::int64_t kLeastPerLane = 64;
constexpr std::int64_t kMostPerLane = 16384;
constexpr std::int64_t kMostParts = 1024;

}  // namespace

std::int64_t lane_bits_for(std::int64_t length, std::int64_t each, int group_size) {
  std::int64_t bits = 0;
  while ((1 << bits) < group_size && (each << bits) < length) ++bits;
  return bits;
}

RowMapping map_rows(std::int64_t rows, std::int64_t length, bool across, int group_size,
                    int compute_units) {
  std::int64_t bits = lane_bits_for(length, kElementsPerLane, group_size);
  while (across && bits > 0 && (group_size >> bits) < std::min(rows, kRowsAcross)) --bits;
  const std::int64_t groups = divide_up(rows, group_size >> bits);
  const std::int64_t per_lane = divide_up(length, 1 << bits);
  const std::int64_t to_fill_device =
      std::min(kGroupsPerUnit * compute_units / groups, per_lane / kLeastPerLane);
  const std::int64_t parts = std::clamp<std::int64_t>(
      std::max(to_fill_device, divide_up(per_lane, kMostPerLane)), 1, kMostParts);
  return {bits, parts, divide_up(per_lane, parts) << bits};
}

}  // namespace lt::gpu
