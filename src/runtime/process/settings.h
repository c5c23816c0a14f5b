#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "device/driver.h"

namespace lt::runtime {

/// What a graph is compiled for.
struct Target {
  const device::Driver* driver = nullptr;  ///< The CPU's.
  /// Off, nothing is simplified or fused, and attention and all composites run as their
  /// definitions.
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

/// What the environment asks to be shown.
struct Switches {
  bool report = false;
  bool check_nan = false;
  bool perf_map = false;
  std::string dump_folder;
  std::string profile_file;
};
/// Throws if a value is misspelt.
const Switches& switches();

/// Behind `lt::metrics`.
struct Counters {
  std::atomic<std::int64_t> compiles, cache_hits, kernel_launches, host_syncs, fallbacks, transfers;
  std::atomic<std::int64_t> compile_nanoseconds;
};
Counters& counters();

}  // namespace lt::runtime
