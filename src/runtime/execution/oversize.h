#pragma once

// A step whose sizes have no bound runs on its device as long as they fit the device's 32-bit
// indices, and on the CPU in a run where they do not.

#include "runtime/execution/execute.h"

namespace lt::runtime {

bool is_oversized(const ir::Step& step, std::span<const std::int64_t> slots);

/// Runs it on copies of its buffers, and copies back those that it writes.
lt_status run_oversized(const Program& program, const ir::Step& step, Run& run);

}  // namespace lt::runtime
