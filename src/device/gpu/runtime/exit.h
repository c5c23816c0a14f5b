#pragma once

// Makes it safe for the host to exit while a device is busy. `exit` runs the static destructors of
// its compiler and its BLAS while other threads go on, among them an OpenCL implementation's own,
// which compile what is queued. So a handler runs before those destructors, waits for the calls and
// the queued work in progress, and then holds other threads back.

#include "device/gpu/runtime/backend.h"

namespace lt::gpu {

/// Marks one call of the driver, which the exit handler waits for. Once the process is exiting, it
/// pauses any thread but the exiting one for some seconds, and the process normally ends meanwhile.
/// If it does not, a destructor of the host is probably waiting for the thread, so the call goes
/// on.
class ExitGuard {
 public:
  ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();
};

/// Has the exit handler wait for this backend, which must therefore never be destroyed.
void finish_at_exit(Backend& backend);

/// Exit handlers run in the reverse order of their registration, and a compiler registers
/// destructors as it works. This puts our handler ahead of all those so far.
void renew_exit_handler();

bool is_exiting();

/// Throws a Failure if the process is exiting, since the compiler may then be gone.
void require_compiler();

}  // namespace lt::gpu
