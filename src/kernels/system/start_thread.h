#pragma once

#include <functional>

namespace lt::kernels {

/// How many processors the process may use. The host may have bound the calling thread to fewer.
int processor_count();

/// Runs `work`, which must not throw, on a new detached thread. That may use all the processors,
/// has standard floating-point modes and takes none of the host's signals. False if the system has
/// no thread to spare.
bool start_thread(const char* name, std::function<void()> work) noexcept;

}  // namespace lt::kernels
