#pragma once

#include <future>
#include <list>
#include <thread>

#include "connection.h"
#include "counters.h"
#include "descriptor.h"
#include "settings.h"

namespace serve {

/// Accepts connections for as long as it lives, and gives each a thread. In cpp-httplib's own pool
/// a few idle keep-alive connections hold all the threads, while others queue without bound.
class Server {
 public:
  Server(Descriptor listening, Handler handler, const Limits& limits, Counters& counters);
  /// Closes the port and idle connections, and answers each request that has begun to arrive.
  ~Server();

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

 private:
  void accept_until_stopped(Descriptor listening);
  bool accept_one(const Descriptor& listening);

  Site site_;
  // Only `acceptor_` touches these. Destroying one of their futures waits for its thread.
  std::list<std::future<void>> served_;
  std::list<std::future<void>> refused_;
  std::jthread acceptor_;
};

}  // namespace serve
