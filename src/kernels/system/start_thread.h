#pragma once

#include <functional>

namespace lt::kernels {

/// How many processors the process may use. The host may have bound the calling thread to fewer.
int processor_count();

/// Runs `work`, which must not throw, on a new detached thread. The thread may use all the
/// processors, has the default floating-point modes and receives none of the host's signals.
/// Returns false if the system cannot start it.
bool start_thread(const char* name, std::function<void()> work) noexcept;

}  // namespace lt::kernels
