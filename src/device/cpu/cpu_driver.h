#pragma once

#include <cstdint>

#include "device/driver.h"
#include "kernels/memory.h"
#include "kernels/threads.h"

namespace lt::device {

/// What runs the CPU's loops. A JIT leaves to the portable evaluator whatever it cannot do.
enum class CpuEngine : std::uint8_t { portable, jit_avx2, jit_widest };

/// The drivers of all engines share their buffers.
const Driver& cpu_driver(CpuEngine engine);

/// A buffer over memory of the host's.
BufferRef borrow(std::shared_ptr<std::byte> memory, Ownership ownership);

int cpu_cores();

// The runtime's way to the memory and the threads of the CPU.
using kernels::limit_live_memory;
using kernels::limit_pool;
using kernels::memory_use;
using kernels::pool_mutex;
using kernels::release_pool;
using kernels::work_alone_from_now_on;

}  // namespace lt::device
