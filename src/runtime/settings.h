#pragma once

#include <atomic>
#include <cstdint>

#include "device/driver.h"

namespace lt::runtime {

/// What a graph is compiled for.
struct Target {
  const device::Driver* driver = nullptr;  ///< The CPU's.
  /// Off, nothing is simplified or fused, and attention runs as its definition.
  bool optimize = true;

  bool operator==(const Target&) const = default;
};

/// The CPU with the engine that `LT_JIT` selects, unless a `TargetScope` says otherwise.
Target current_target();

/// Lets tests hold engines and passes against each other, on one thread.
class TargetScope {
 public:
  explicit TargetScope(Target target);
  TargetScope(const TargetScope&) = delete;
  TargetScope& operator=(const TargetScope&) = delete;
  ~TargetScope();

 private:
  Target previous_;
};

/// Behind `lt::metrics`.
struct Counters {
  std::atomic<std::int64_t> compiles, cache_hits, kernel_launches, host_syncs, fallbacks, transfers;
};
Counters& counters();

}  // namespace lt::runtime
