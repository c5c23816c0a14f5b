#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <system_error>

#include "descriptor.h"

namespace serve {

/// A flag that, once set, also wakes every thread that waits for a socket.
class StopEvent {
 public:
  StopEvent() : event_(eventfd(0, EFD_CLOEXEC)) {
    if (event_.number() < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }

  void set() {
    set_ = true;
    eventfd_write(event_.number(), 1);
  }

  bool is_set() const { return set_; }

  /// Waits for input on `socket`, the flag or the timeout, and says whether there is input.
  bool await_input(int socket, std::chrono::milliseconds timeout) const {
    std::array<pollfd, 2> watched{{{socket, POLLIN, 0}, {event_.number(), POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), static_cast<int>(timeout.count())) < 0) {
      if (errno != EINTR) return false;
    }
    return watched[0].revents != 0;
  }

 private:
  Descriptor event_;
  std::atomic<bool> set_ = false;
};

}  // namespace serve
