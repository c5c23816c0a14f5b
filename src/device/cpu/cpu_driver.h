#pragma once

#include <cstdint>

#include "device/driver.h"

namespace lt::device {

/// What runs the CPU's loops. A JIT leaves to the portable evaluator whatever it cannot do.
enum class CpuEngine : std::uint8_t { portable, jit_avx2, jit_widest };

/// The drivers of all engines share their buffers.
const Driver& cpu_driver(CpuEngine engine);

struct CpuMemory {
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;
};
int cpu_cores();
CpuMemory cpu_memory();

}  // namespace lt::device
