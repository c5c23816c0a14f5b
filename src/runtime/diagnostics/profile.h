#pragma once

// Where the executor and the compiler report to the `Profiler`s that are running.

#include <atomic>
#include <chrono>

#include "ir/plan/work.h"
#include "runtime/diagnostics/caption.h"

namespace lt::runtime {

using Clock = std::chrono::steady_clock;

inline std::atomic<bool> any_profiler_runs{false};
inline bool is_profiling() { return any_profiler_runs.load(std::memory_order_relaxed); }

void profile_step(const Caption& caption, const ir::Work& work, Clock::time_point start,
                  Clock::time_point end);
void profile_compile(const record::Site& site, Clock::time_point start, Clock::time_point end);

}  // namespace lt::runtime
