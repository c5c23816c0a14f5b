#include "runtime/process/settings.h"

#include <lt/runtime.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/environment.h"
#include "device/cpu/cpu_driver.h"
#include "device/ranks/world.h"
#include "device/registry.h"
#include "runtime/process/fork_gate.h"

namespace lt {
namespace runtime {
namespace {

constexpr int kMostThreads = 4096;

thread_local Target overriding;
std::atomic<int> chosen_threads{0};

}  // namespace

Target current_target() {
  if (overriding.driver != nullptr) return overriding;
  static const device::Driver& standard = device::cpu_driver(
      environment_number("LT_JIT", 0, 1) == 0 ? device::EngineChoice::portable
                                              : device::EngineChoice::jit_widest);
  return {&standard};
}

TargetScope::TargetScope(Target target) : previous_(std::exchange(overriding, target)) {}
TargetScope::~TargetScope() { overriding = previous_; }

const Switches& switches() {
  const auto is_on = [](const char* name) { return environment_number(name, 0, 1) == 1; };
  // Never destroyed: it is read while the process exits.
  static const Switches& read =
      *new Switches(Switches{is_on("LT_REPORT"), is_on("LT_CHECK_NAN"), is_on("LT_PERF_MAP"),
                             environment_text("LT_DUMP"), environment_text("LT_PROFILE")});
  return read;
}

Counters& counters() {
  static Counters instance;
  return instance;
}

}  // namespace runtime

Metrics metrics() {
  const runtime::Counters& counters = runtime::counters();
  const auto memory = device::memory_use();
  return {.compiles = counters.compiles,
          .cache_hits = counters.cache_hits,
          .kernel_launches = counters.kernel_launches,
          .host_syncs = counters.host_syncs,
          .fallbacks = counters.fallbacks,
          .transfers = counters.transfers,
          .live_bytes = memory.live_bytes,
          .peak_bytes = memory.peak_bytes,
          .device_bytes = device::accelerator_bytes(),
          .compile_seconds = static_cast<double>(counters.compile_nanoseconds) * 1e-9,
          .pooled_bytes = memory.pooled_bytes};
}

void set_num_threads(int count, Location where) {
  if (count < 1 || count > runtime::kMostThreads) {
    throw Error(ErrorKind::argument, "set_num_threads",
                "the count must be from 1 to " + std::to_string(runtime::kMostThreads) +
                    ", but got " + std::to_string(count),
                where);
  }
  runtime::chosen_threads = count;
}

int num_threads() {
  if (const int chosen = runtime::chosen_threads; chosen != 0) return chosen;
  const runtime::InsideLibrary inside;
  static const std::optional<int> asked =
      environment_number("LT_NUM_THREADS", 1, runtime::kMostThreads);
  return asked ? *asked : std::max(1, device::cpu_cores() / ranks::World::core_sharers());
}

}  // namespace lt
