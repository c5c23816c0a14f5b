#pragma once

// How threads share a scatter. Each element of the target belongs to one task, which meets its
// runs in their order.

#include "base/function_ref.h"
#include "kernels/interval.h"
#include "kernels/scatter/scatter.h"

namespace lt::kernels {

/// The same part of each of several runs, which are numbered `first + picks[i]`.
struct RunBatch {
  std::int64_t first;
  std::span<const std::uint16_t> picks;
  Interval part;
};

/// Covers every run once with batches. Those that meet in the target are visited in order, on one
/// thread.
void for_each_batch(Runs runs, std::size_t element_bytes, int threads,
                    FunctionRef<void(const RunBatch&)> visit);

}  // namespace lt::kernels
