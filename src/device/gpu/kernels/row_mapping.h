#pragma once

#include <cstdint>

namespace lt::gpu {

/// How rows are assigned to work-items. The work-items of one group that share a row are called its
/// *lanes*.
struct RowMapping {
  std::int64_t lane_bits;  ///< The logarithm of the number of lanes.
  std::int64_t parts;      ///< How many groups share a row.
  std::int64_t span;       ///< The length of a part.
};

/// The logarithm of the fewest lanes, up to a group, that leave each at most `each` elements.
std::int64_t lane_bits_for(std::int64_t length, std::int64_t each, int group_size);

/// With `across`, neighbouring work-items take neighbouring rows instead of neighbouring elements.
RowMapping map_rows(std::int64_t rows, std::int64_t length, bool across, int group_size,
                    int compute_units);

}  // namespace lt::gpu
