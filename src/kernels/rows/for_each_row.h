#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/rows/rows.h"
#include "kernels/threads.h"

namespace lt::kernels {

/// Calls `visit(first element, row number)` for each row, with a pointer of the rows' own type.
template <class Visit>
void for_each_row(const Rows& rows, double nanoseconds_per_element, int threads,
                  const Visit& visit) {
  const std::size_t outer = rows.sizes.size() - 1;
  std::int64_t count = 1;
  for (const std::int64_t size : rows.sizes.first(outer)) count *= size;
  threads = threads_worth_using(
      static_cast<double>(count * rows.sizes.back()) * nanoseconds_per_element, threads);
  const std::int64_t tasks = std::min<std::int64_t>(count, 8 * threads);
  const auto run = [&]<class T>(T /*type*/) {
    parallel_for(tasks, threads, [&](std::int64_t task) {
      for (std::int64_t row = count * task / tasks; row < count * (task + 1) / tasks; ++row) {
        const T* first = static_cast<const T*>(rows.x.data);
        std::int64_t rest = row;
        for (std::size_t axis = outer; axis-- > 0; rest /= rows.sizes[axis])
          first += rest % rows.sizes[axis] * rows.x.strides[axis];
        visit(first, row);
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
