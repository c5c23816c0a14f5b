#pragma once

#include <array>

#include "device/cpu/cpu_driver.h"
#include "runtime/settings.h"

namespace lt::test {

struct NamedTarget {
  const char* name;
  runtime::Target target;
};

/// The portable evaluator with the optimising passes off.
inline runtime::Target reference_target() {
  return {&cpu_driver(device::CpuEngine::portable), false};
}

/// Every engine, with all passes. On a processor without one, the next simpler stands in.
inline std::array<NamedTarget, 3> engines() {
  return {{{"portable", {&cpu_driver(device::CpuEngine::portable)}},
           {"AVX2 JIT", {&cpu_driver(device::CpuEngine::jit_avx2)}},
           {"widest JIT", {&cpu_driver(device::CpuEngine::jit_widest)}}}};
}

}  // namespace lt::test
