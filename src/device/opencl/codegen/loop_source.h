#pragma once

// Generates the source of the kernels for a loop program.

#include <string>
#include <vector>

#include "device/opencl/codegen/loop.h"

namespace lt::opencl {

/// The `stage` that asks for a single kernel for the whole loop, with each row inside one
/// work-group.
///
/// Work-groups cannot synchronise, so a row that several of them share takes a kernel for each
/// stage instead. Stage s, up to `levels`, makes pass s over the group's part of the row, and
/// leaves its totals in `partials` for the later stages. Stage `levels + 1` has one group for each
/// row, and does the work per row.
inline constexpr int kWholeLoop = -1;

/// The source of one kernel. Extents, strides and constants are parameters, so that one compiled
/// kernel serves all sizes. The parameters are, in order:
///
///   first_group, count            `count` is that of the points, or of the rows
///   length, lane_bits, across     if there is a row; see RowMapping
///   parts, span, partials         in a stage; 8 bytes for each reduction, row and part
///   status, first_check           if `checks`
///   the buffers
///   the numbers                   or a buffer that holds them, if `numbers_in_table`
struct LoopSource {
  std::string text;
  bool checks = false;
  std::vector<int> buffers;  ///< Positions among those of the launch.
  std::vector<lt_number> numbers;
  bool numbers_in_table = false;
};

/// The most parameters that come before the buffers, and the table.
inline constexpr int kMostFixedParameters = 11;

LoopSource write_loop(const Loop& loop, int stage, int most_parameters);

}  // namespace lt::opencl
