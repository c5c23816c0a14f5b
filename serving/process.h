#pragma once

#include <csignal>

namespace serve {

/// The settings of a process that serves until it is told to stop. Make it before any thread
/// starts, since threads inherit the signal mask.
class ServerProcess {
 public:
  ServerProcess();

  /// Waits for SIGINT or SIGTERM. A second one ends the process at once.
  void await_stop() const;

 private:
  sigset_t signals_{};
};

}  // namespace serve
