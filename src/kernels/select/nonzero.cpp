#include <lt/shape.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "kernels/select/select.h"
#include "kernels/select/vector_loops.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

constexpr double kNanosecondsPerFlag = 0.02;
constexpr double kNanosecondsPerCoordinate = 0.4;

/// Returns the number of true elements before each of `parts` parts of the mask, followed by the
/// total.
std::vector<std::int64_t> counts_before(const Dense& mask, std::int64_t parts, int threads) {
  std::vector<std::int64_t> before(parts + 1);
  parallel_for(parts, threads,
               [&](std::int64_t part) { before[part + 1] = count_run(mask.part(part, parts)); });
  std::partial_sum(before.begin(), before.end(), before.begin());
  return before;
}

/// Converts flat positions to coordinates. The positions may be stored at the end of `out`. They
/// ascend, so a division is needed only when the row changes.
void write_coordinates(std::span<const std::int64_t> positions, std::span<const std::int64_t> sizes,
                       std::int64_t* out) {
  const std::size_t last = sizes.size() - 1;
  std::array<std::int64_t, max_rank> row{};
  std::int64_t row_begin = 0;
  for (const std::int64_t position : positions) {
    if (position - row_begin >= sizes[last]) {
      std::int64_t rest = position / sizes[last];
      row_begin = rest * sizes[last];
      for (std::size_t axis = last - 1; axis > 0; rest /= sizes[axis--])
        row[axis] = rest % sizes[axis];
      row[0] = rest;
    }
    for (std::size_t axis = 0; axis < last; ++axis) *out++ = row[axis];
    *out++ = position - row_begin;
  }
}

}  // namespace

std::int64_t count_true(const Dense& mask, int threads) {
  threads = threads_worth_using(static_cast<double>(mask.size) * kNanosecondsPerFlag, threads);
  return threads == 1 ? count_run(mask) : counts_before(mask, threads, threads).back();
}

void nonzero(const Dense& mask, std::span<const std::int64_t> sizes, std::int64_t rows,
             std::int64_t fill, std::int64_t* out, int threads) {
  const auto rank = std::ssize(sizes);
  if (rank == 0) return;
  const double nanoseconds = (static_cast<double>(mask.size) * kNanosecondsPerFlag) +
                             (static_cast<double>(rows * rank) * kNanosecondsPerCoordinate);
  threads = threads_worth_using(nanoseconds, threads);
  const std::int64_t parts = task_count(nanoseconds, threads, 4);
  std::vector<std::int64_t> before = counts_before(mask, parts, threads);
  for (std::int64_t& count : before) count = std::min(count, rows);
  parallel_for(parts, threads, [&](std::int64_t part) {
    const std::int64_t count = before[part + 1] - before[part];
    const std::span positions(out + (before[part + 1] * rank) - count, count);
    compact_run(mask.part(part, parts), mask.begin(part, parts), positions);
    if (rank > 1) write_coordinates(positions, sizes, out + (before[part] * rank));
  });
  std::fill(out + (before.back() * rank), out + (rows * rank), fill);
}

}  // namespace lt::kernels
