#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/interval.h"
#include "kernels/system/threads.h"

namespace lt::kernels {

/// Calls `work(begin, end)` for runs of a batch, in parallel. They are cut at multiples of `unit`
/// matrices, which take one core about `nanoseconds`.
template <class Work>
void parallel_for_batch(std::int64_t count, std::int64_t unit, double nanoseconds, int threads,
                        const Work& work) {
  const std::int64_t units = divide_up(count, unit);
  const double total = static_cast<double>(units) * nanoseconds;
  threads = threads_worth_using(total, threads);
  const std::int64_t tasks = std::min(units, task_count(total, threads, 8));
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const Interval run = even_part(count, unit, tasks, task);
    work(run.begin, run.end);
  });
}

}  // namespace lt::kernels
