#pragma once

#include <cstdint>

#include "kernels/function_ref.h"

namespace lt::kernels {

/// Runs `task(i)` once for every `i` in [0, tasks), on up to `threads` threads, the caller's among
/// them. Each thread begins with a contiguous share, the same one from call to call so that its
/// cache stays useful, and then helps the others. With one task or thread, the caller runs alone.
/// A request to stop throws between two tasks.
void parallel_for(std::int64_t tasks, int threads, FunctionRef<void(std::int64_t)> task);

/// For the child of a `fork`, which has none of the workers.
void work_alone_from_now_on();

/// How many of `threads` are worth waking for work that takes one core about `nanoseconds`.
int threads_worth_using(double nanoseconds, int threads);

/// Into how many tasks to cut such work: `per_thread` for each of several threads, so that a slow
/// one can be helped, and always so many that a request to stop is seen soon.
std::int64_t task_count(double nanoseconds, int threads, std::int64_t per_thread);

}  // namespace lt::kernels
