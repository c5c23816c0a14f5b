#pragma once

// This program's `operator new` counts, and fails on request.

#include <cstdint>

namespace lt::test {

/// Lets this many allocations succeed, and fails the next. With `and_all_later`, none succeeds
/// after it.
void fail_allocation_after(std::int64_t count, bool and_all_later);
/// Returns whether one has failed.
bool stop_failing();

std::int64_t live_allocations();

}  // namespace lt::test
