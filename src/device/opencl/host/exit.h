#pragma once

// `exit` runs the static destructors of LLVM and CLBlast while other threads go on, among them the
// implementation's own, which compile what is queued. So a handler runs before those destructors,
// waits for the calls and the queued work under way, and then holds other threads back.

#include "device/opencl/runtime/api.h"

namespace lt::opencl {

/// Lasts for one call of the driver. Once the process is exiting, it pauses any thread but the
/// exiting one for some seconds, which the process normally does not survive. If it does, a
/// destructor of the host is probably waiting for the thread, so the call goes on.
class ExitGuard {
 public:
  ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();
};

/// The queue must never be released.
void finish_at_exit(cl_command_queue queue);

/// Exit handlers run in the reverse order of their registration, and a compiler registers
/// destructors as it works. This puts our handler ahead of all those so far.
void renew_exit_handler();

bool is_exiting();

/// Throws a Failure if the process is exiting, since the compiler and CLBlast may then be gone.
void require_compiler();

}  // namespace lt::opencl
