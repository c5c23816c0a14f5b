#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "refusal.h"
#include "reply.h"
#include "request.h"

namespace serve {

struct HttpLimits {
  std::size_t connections = 128;
  std::size_t body_bytes = 1 << 20;  ///< At most 1 GiB. It holds before and after decompression.
  std::size_t timeout_seconds = 30;  ///< To stay idle, to send a request, or to read an answer.
  std::size_t unsent_bytes =
      512 << 20;  ///< Of all answers together, past which large ones are refused.
};

/// Any thread may read these.
struct HttpCounters {
  std::array<std::atomic<std::int64_t>, 600> responses{};  ///< By status.
  std::atomic<std::int64_t> connections = 0;
};

/// What a program gives the server to call.
struct Handlers {
  /// Answers a request. Each call has a thread of its own, so it may block.
  std::function<Reply(const Request&)> answer;
  /// Words a refusal by the server itself, so that all errors have one format. It must not block.
  std::function<Reply(const Refusal&)> refuse;
};

/// A port that is open. Its clients wait until a `Server` takes it over.
class Listener {
 public:
  /// Port 0 takes any free one. Throws `std::runtime_error` with the reason and the remedy.
  Listener(const std::string& host, int port);
  Listener(Listener&& other) noexcept;
  ~Listener();

  int port() const;
  std::string url() const;

 private:
  friend class Server;
  struct State;

  std::unique_ptr<State> state_;
};

/// Serves HTTP/1.1 for as long as it lives. One thread does all the reading and writing.
class Server {
 public:
  Server(Listener listener, Handlers handlers, const HttpLimits& limits, HttpCounters& counters);
  /// Closes the port and idle connections, and answers each request that has begun to arrive.
  ~Server();

 private:
  class Loop;

  std::unique_ptr<Loop> loop_;
};

}  // namespace serve
