#pragma once

// Process-wide counters and settings.

#include <lt/error.h>

#include <cstdint>
#include <optional>

namespace lt {

/// Counts since the process began, over all threads.
struct Metrics {
  std::int64_t compiles = 0;         ///< Plans built, by `compile` or by an evaluation.
  std::int64_t cache_hits = 0;       ///< Evaluations that found their plan in the cache.
  std::int64_t kernel_launches = 0;  ///< Fused kernels run. A matmul with its epilogue is one.
  std::int64_t host_syncs = 0;  ///< Waits for a device, and on the CPU reads of a size or a tensor.
  std::int64_t fallbacks = 0;   ///< Operator calls that their device left to the CPU, on each run.
  std::int64_t transfers = 0;   ///< Tensors copied between a device and the CPU.
  std::int64_t live_bytes = 0;  ///< Tensors, packed weights and scratch memory in use now.
  std::int64_t peak_bytes = 0;  ///< The highest `live_bytes` so far.
  std::int64_t device_bytes = 0;  ///< In use now on devices other than the CPU.
  double compile_seconds = 0;     ///< Spent on `compiles`, tracing included.
  std::int64_t pooled_bytes = 0;  ///< Freed, and kept for reuse.
};

LT_API Metrics metrics();

/// The most threads that one kernel uses. The default is `LT_NUM_THREADS`, or else the number of
/// cores that the process may run on, within its cgroup's quota, which ranks share from
/// `Group::world` on. Results do not depend on it.
LT_API void set_num_threads(int count, Location where = Location::current());
LT_API int num_threads();

/// Whatever would take `Metrics::live_bytes` past this throws `ErrorKind::memory`. The pool,
/// and packed copies of tensors that still live, give way first. There is no limit at first, or
/// after `nullopt`.
LT_API void set_memory_limit(std::optional<std::int64_t> bytes,
                             Location where = Location::current());
/// The most freed memory that is kept for reuse: 256 MiB at first.
LT_API void set_pool_limit(std::int64_t bytes, Location where = Location::current());
/// The most plans that lazy code keeps, with their machine code: 1,024 at first.
LT_API void set_plan_cache_limit(std::int64_t plans, Location where = Location::current());
/// Drops the pool, the plan cache and the packed copies of tensors that still live, and returns
/// that memory to the system.
LT_API void release_memory();

}  // namespace lt
