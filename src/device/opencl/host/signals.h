#pragma once

// The process's signals belong to the host program, but PoCL and the LLVM inside it install
// handlers for fifteen of them, and an alternate stack.

#include <array>
#include <csignal>
#include <cstdint>
#include <vector>

namespace lt::opencl {

/// A scope guard for a call that may start or run an implementation's compiler. At its end, it
/// removes the signal handlers that the implementation has installed. Handlers that another thread
/// of the host installs meanwhile stay.
class SignalHandlerGuard {
 public:
  SignalHandlerGuard();
  SignalHandlerGuard(const SignalHandlerGuard&) = delete;
  SignalHandlerGuard& operator=(const SignalHandlerGuard&) = delete;
  ~SignalHandlerGuard();

 private:
  bool is_foreign(const struct sigaction& action) const;

  std::array<struct sigaction, NSIG> actions_{};
  stack_t stack_{};
  std::vector<std::uintptr_t> libraries_;  ///< The addresses of those loaded before the call.
};

/// Blocks signals on this thread for a scope, so that none reaches an implementation's handler.
/// Threads that the implementation starts meanwhile inherit the mask, and so never take the host's
/// signals.
class SignalMaskGuard {
 public:
  SignalMaskGuard();
  SignalMaskGuard(const SignalMaskGuard&) = delete;
  SignalMaskGuard& operator=(const SignalMaskGuard&) = delete;
  ~SignalMaskGuard();

 private:
  sigset_t before_{};
};

/// Runs a step of an implementation's start-up, which is when it installs handlers and starts
/// threads.
auto with_signal_guards(const auto& step) {
  const SignalMaskGuard blocked;
  const SignalHandlerGuard guard;
  return step();
}

}  // namespace lt::opencl
