#pragma once

// Guards against PoCL's side effects on the process when it is first asked for its devices. Its
// signal handlers are dealt with in signals.h.

#include <optional>
#include <string>

namespace lt::opencl {

/// Whether the process can start as many threads as PoCL needs. PoCL aborts if it cannot start
/// them, or the linker that it runs for each new kernel.
bool has_threads_for_pocl();

/// PoCL turns off hwloc's plug-ins through the environment, which the host's children would
/// inherit. This sets the variable back as it was.
class HwlocVariableGuard {
 public:
  HwlocVariableGuard();
  HwlocVariableGuard(const HwlocVariableGuard&) = delete;
  HwlocVariableGuard& operator=(const HwlocVariableGuard&) = delete;
  ~HwlocVariableGuard();

 private:
  std::optional<std::string> before_;
};

}  // namespace lt::opencl
