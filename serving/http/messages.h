#pragma once

// HTTP/1 messages from and to bytes, with Boost.Beast. Nothing here touches a socket.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "reply.h"
#include "request.h"

namespace serve {

/// Divides a connection's bytes into requests, however those bytes are split on their way.
///
/// If a proxy in front sees the end of a request elsewhere than the server does, a client can hide
/// a second request in a body ("request smuggling"). So this refuses every form that programs are
/// known to read differently, even where RFC 9112 would let it choose a meaning.
class RequestReader {
 public:
  explicit RequestReader(std::size_t max_body_bytes);
  ~RequestReader();

  void append(std::string_view bytes) { unparsed_ += bytes; }

  /// Returns the next request once all of it has arrived. After it throws `Refusal`, nobody knows
  /// where another request would begin, and the connection must end.
  std::optional<Request> next();

  /// The number of bytes that have arrived since the end of the last request.
  std::size_t pending_bytes() const;

  /// Returns true, once, if the client waits for "100 Continue" before it sends the body.
  bool take_expectation();

  /// Whether the request that is unfinished or refused is known to have the method HEAD.
  bool method_is_head() const;

 private:
  class Parser;

  std::size_t max_body_bytes_;
  std::string unparsed_;
  std::unique_ptr<Parser> parser_;  ///< Each request needs a new one.
};

/// The status line and the headers. `idle_seconds` is how long the server will wait for another
/// request, or nothing if the connection ends after this reply.
std::string format_head(const Reply& reply, std::optional<std::size_t> idle_seconds);

}  // namespace serve
