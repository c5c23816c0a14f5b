#include "device/opencl/host/signals.h"

#include <algorithm>

#include "device/opencl/host/libraries.h"

namespace lt::opencl {

SignalHandlerGuard::SignalHandlerGuard() : libraries_(loaded_libraries()) {
  for (int number = 1; number < NSIG; ++number) sigaction(number, nullptr, &actions_[number]);
  sigaltstack(nullptr, &stack_);
}

SignalHandlerGuard::~SignalHandlerGuard() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction now{};
    sigaction(number, nullptr, &now);
    if (now.sa_handler != actions_[number].sa_handler && is_foreign(now))
      sigaction(number, &actions_[number], nullptr);
  }
  // Each thread has its own alternate stack, so the host cannot have changed this one.
  sigaltstack(&stack_, nullptr);
}

bool SignalHandlerGuard::is_foreign(const struct sigaction& action) const {
  const link_map* library = library_of(reinterpret_cast<const void*>(action.sa_handler));
  if (library == nullptr) return false;
  // An implementation may load its compiler only when it needs it.
  const bool is_new = std::ranges::count(libraries_, library->l_addr) == 0;
  return is_new || is_part_of_opencl(*library);
}

SignalMaskGuard::SignalMaskGuard() {
  sigset_t blocked;
  sigfillset(&blocked);
  // A blocked fault would end the process without calling the host's handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before_);
}

SignalMaskGuard::~SignalMaskGuard() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace lt::opencl
