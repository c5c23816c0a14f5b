#pragma once

// Generates the source of the kernels for a loop program.

#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/codegen/loop.h"

namespace lt::gpu {

/// The `stage` that asks for a single kernel for the whole loop, with each row inside one
/// work-group.
///
/// Work-groups cannot synchronise, so a row that several of them share takes a kernel for each
/// stage instead. Stage s, up to `levels`, makes pass s over the group's part of the row, and
/// leaves its totals in `partials` for the later stages. Stage `levels + 1` has one group for each
/// row, and does the work per row.
inline constexpr int kWholeLoop = -1;

/// The `stage` that asks for the whole loop in a form that keeps a GPU's memory busy, at the price
/// of a kernel for each pattern of strides. Without a row, a work-item takes `kUnrolledPoints`
/// points, and loads for all of them before it computes. With a row, a lane has at most
/// `kHeldElements`, loads them at once, and holds them in registers from pass to pass.
inline constexpr int kUnrolledLoop = -2;
inline constexpr int kUnrolledPoints = 4;
inline constexpr int kHeldElements = 16;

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

/// Writes a primitive's epilogue as a function for its kernel to call on each element:
///
///   void epilogue(i64 point, BITS element EPILOGUE_PARAMETERS)
///
/// That macro and EPILOGUE_ARGUMENTS each begin with a comma, and list what follows the partials
/// above. The element takes the place of a load from the buffer `result`.
LoopSource write_epilogue(const Loop& loop, int result, int type);

/// Source that places a work-item among the lanes of its row, given `lane_bits` and `across`. It
/// defines `lanes`, `lane`, `rows_in_group`, the row's `slot` among those, and the `first_lane` and
/// `lane_step` in work-items.
std::string_view lanes_source();

/// Source that reduces the variable `name` across the lanes, and gives each the total. `shared` is
/// an array with an element for each work-item.
std::string lane_reduction_source(int reduction, int type, const std::string& name,
                                  const std::string& shared);

}  // namespace lt::gpu
