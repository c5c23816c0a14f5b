#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>

#include <utility>
#include "kernels/rows/rows.h"
#include "kernels/system/threads.h"

namespace lt::kernels {

template <class T>
struct Row {
  const T* first;
  std::int64_t number;
};

/// Calls `visit` in parallel with `Together` rows at a time, each a `Row<T>` of the tensor's
/// element type. If the count does not divide evenly, the last row is repeated.
template <int Together = 1, class Visit>
void for_each_row(const Rows& rows, double nanoseconds_per_element, int threads, const Visit& visit,
                  Epilogue epilogue = {}) {
  // Tiles of about this many elements fit the first-level cache, and repay a call.
  constexpr std::int64_t kTileElements = 4096;
  const std::size_t outer = rows.sizes.size() - 1;
  std::int64_t count = 1;
  for (const std::int64_t size : rows.sizes.first(outer)) count *= size;
  const double nanoseconds =
      static_cast<double>(count * rows.sizes.back()) * nanoseconds_per_element;
  threads = threads_worth_using(nanoseconds, threads);
  const std::int64_t groups = (count + Together - 1) / Together;
  const std::int64_t tasks = std::min(groups, task_count(nanoseconds, threads, 8));
  const auto run = [&]<class T>(T /*type*/) {
    const auto row_at = [&](std::int64_t number) {
      Row<T> row{static_cast<const T*>(rows.x.data), number};
      for (std::size_t axis = outer; axis-- > 0; number /= rows.sizes[axis])
        row.first += number % rows.sizes[axis] * rows.x.strides[axis];
      return row;
    };
    parallel_for(tasks, threads, [&](std::int64_t task) {
      const std::int64_t end = groups * (task + 1) / tasks;
      std::int64_t tile_begin = groups * task / tasks * Together;
      for (std::int64_t g = groups * task / tasks; g < end; ++g) {
        std::array<Row<T>, Together> group;
        for (int i = 0; i < Together; ++i)
          group[i] = row_at(std::min((g * Together) + i, count - 1));
        std::apply(visit, group);
        const std::int64_t done = std::min((g + 1) * Together, count);
        if (epilogue && (g + 1 == end || (done - tile_begin) * rows.sizes.back() >= kTileElements))
          epilogue({std::exchange(tile_begin, done), done, 0, rows.sizes.back()});
      }
    });
  };
  switch (rows.x.dtype) {
    case i32: run(std::int32_t{}); break;
    case i64: run(std::int64_t{}); break;
    case f32: run(float{}); break;
    default: run(double{});
  }
}

}  // namespace lt::kernels
