#pragma once

#include "device/driver.h"
#include "kernels/loop/engine.h"
#include "kernels/scatter/scatter.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::device {

using kernels::EngineChoice;

/// The drivers of all engines share their buffers.
const Driver& cpu_driver(EngineChoice engine);

int cpu_cores();

// The runtime's way to the memory and the threads of the CPU.
using kernels::gather;
using kernels::limit_live_memory;
using kernels::limit_pool;
using kernels::live_memory_limit;
using kernels::memory_use;
using kernels::pool_mutex;
using kernels::release_pool;
using kernels::run_context;
using kernels::RunContext;
using kernels::Runs;
using kernels::RunScope;
using kernels::scatter;
using kernels::throw_if_stopped;
using kernels::work_alone_from_now_on;

}  // namespace lt::device
