#pragma once

#include <array>

#include "device/cpu/cpu_driver.h"
#include "runtime/process/settings.h"

namespace lt::test {

struct NamedTarget {
  const char* name;
  runtime::Target target;
};

/// The portable evaluator with the optimising passes off.
inline runtime::Target reference_target() {
  return {&device::cpu_driver(device::EngineChoice::portable), false};
}

/// Every engine, with all passes. On a processor without one, the next simpler stands in.
inline std::array<NamedTarget, 3> engines() {
  return {{{"portable", {&device::cpu_driver(device::EngineChoice::portable)}},
           {"AVX2 JIT", {&device::cpu_driver(device::EngineChoice::jit_avx2)}},
           {"widest JIT", {&device::cpu_driver(device::EngineChoice::jit_widest)}}}};
}

}  // namespace lt::test
