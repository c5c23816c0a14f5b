#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "kernels/interval.h"
#include "kernels/loop/engine.h"
#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// What a loop is launched with.
struct LoopLaunch {
  std::span<std::byte* const> buffers;
  std::span<const std::int64_t> arguments;
};

/// Keeps the first failed check that any thread reports.
class SharedStatus {
 public:
  void report(const lt_status& status) {
    if (status.check == LT_NONE) return;
    const std::scoped_lock lock(mutex_);
    if (first_.check == LT_NONE) first_ = status;
  }
  /// Once the threads have been joined.
  lt_status first() const { return first_; }

 private:
  std::mutex mutex_;
  lt_status first_ = {LT_NONE, 0};
};

class LongRows;
class ShortRows;

/// A loop program compiled for the CPU, by the JIT if possible and otherwise for the portable
/// evaluator. Both get the same expansion of `exp`, `log`, `tanh` and `erf` into arithmetic, so
/// element-wise results have the same bits on either. How the work is divided among threads never
/// changes a result's bits.
class LoopKernel {
 public:
  /// `name` is for `perf`.
  LoopKernel(const lt_loop_program& program, EngineChoice choice, std::string name = {});
  LoopKernel(const LoopKernel&) = delete;
  LoopKernel& operator=(const LoopKernel&) = delete;
  ~LoopKernel();

  lt_status run(const LoopLaunch& launch, int threads) const;

  /// Runs part of the space on this thread. `outer` counts through all axes but the last, and
  /// `last` along the last; reductions see that part of their row alone.
  lt_status run_part(const LoopLaunch& launch, Interval outer, Interval last,
                     Traffic traffic = Traffic::cached) const;
  /// Says whether a launch over this many points moves more data than the last-level cache holds.
  /// Such a launch gets a second version of the JIT's code, which prefetches and uses non-temporal
  /// stores.
  Traffic traffic_of(double points) const;

  /// The most that `run` allocates, if no argument is larger than these.
  double working_bytes(std::span<const std::int64_t> arguments) const;

  bool is_jitted() const { return jitted_; }
  /// About how long one core takes for each point.
  double nanoseconds_per_point() const { return nanoseconds_per_point_; }

 private:
  /// The same loop with its axes in another order, made on first use.
  struct Variant {
    std::once_flag built;
    std::unique_ptr<const LoopKernel> kernel;
  };

  const LoopKernel& swapped_with_step(int axis, Variant& variant) const;
  const Engine& engine_for(Traffic traffic) const;
  lt_status run_tiles(const LoopLaunch& launch, std::int64_t steps, std::int64_t tasks,
                      int threads) const;
  lt_status run_box(const Engine& engine, const LoopLaunch& launch, Interval steps, Interval lanes,
                    Interval serial) const;
  std::int64_t extent(const LoopLaunch& launch, int axis) const;

  ir::LoopProgram source_;
  EngineChoice choice_;
  std::string name_;
  EngineChoice jit_choice_;  ///< The one that has taken the schedule.
  Schedule schedule_;
  std::unique_ptr<const Engine> engine_;
  bool jitted_ = false;
  double nanoseconds_per_point_ = 0;
  double bytes_per_point_ = 0;
  mutable std::once_flag streaming_built_;
  mutable std::unique_ptr<const Engine> streaming_;
  mutable std::once_flag long_rows_built_;
  mutable std::unique_ptr<const LongRows> long_rows_;
  mutable std::once_flag short_rows_built_;
  mutable std::unique_ptr<const ShortRows> short_rows_;
  int better_step_axis_ = LT_NONE;
  mutable Variant narrow_, reordered_;
};

}  // namespace lt::kernels
