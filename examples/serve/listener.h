#pragma once

#include <string>

#include "descriptor.h"

namespace serve {

/// A socket that listens and does not block.
struct Listener {
  Descriptor socket;
  int port = 0;
  std::string url;
};

/// Port 0 takes any free one. Throws `std::runtime_error` with the reason and the remedy.
///
/// cpp-httplib's own has a backlog of 5, and sets SO_REUSEPORT, with which a second server on a
/// port starts without complaint and takes half of the first one's connections.
Listener listen_on(const std::string& host, int port);

}  // namespace serve
