#pragma once

// How kernels use threads. A kernel divides its work by the sizes alone, or where the division
// cannot change a result, so the number of threads never shows in the bits.

#include <cstdint>

#include "base/function_ref.h"

namespace lt::kernels {

/// Runs `task(i)` once for every `i` in [0, tasks), on up to `threads` threads, the caller's among
/// them. Each thread begins with a contiguous range of tasks, the same one from call to call so
/// that its cache stays useful, and then steals from the others. With one task or thread, or if no
/// worker is free, the caller runs alone. A request to stop throws between two tasks.
void parallel_for(std::int64_t tasks, int threads, FunctionRef<void(std::int64_t)> task);

/// Makes `parallel_for` serial for good. It is for the child of a `fork`, which has none of the
/// workers.
void work_alone_from_now_on();

/// How many of `threads` are worth waking for work that takes one core about `nanoseconds`.
int threads_worth_using(double nanoseconds, int threads);

/// Returns how many tasks to cut such work into. Several threads get `per_thread` each, for load
/// balancing. Long work is cut even for one thread, since a request to stop is seen only between
/// tasks.
std::int64_t task_count(double nanoseconds, int threads, std::int64_t per_thread);

}  // namespace lt::kernels
