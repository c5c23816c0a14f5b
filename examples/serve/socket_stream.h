#pragma once

#include <httplib.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "descriptor.h"

namespace serve {

/// A socket with an allowance of bytes and of time. Given cpp-httplib's own stream, its parser
/// keeps a line or a list of headers of any length, and waits for as long as bytes trickle in.
class SocketStream final : public httplib::Stream {
 public:
  enum class Excess : std::uint8_t { none, bytes, time };

  /// `socket` does not block.
  explicit SocketStream(Descriptor socket);

  /// Each replaces what was left of the last allowance.
  void allow_bytes(std::size_t bytes) { allowed_bytes_ = bytes; }
  void allow_time(std::chrono::seconds time) { deadline_ = Clock::now() + time; }

  /// Which allowance has run out.
  Excess excess() const { return excess_; }
  bool has_buffered_input() const { return !unread_.empty(); }

  /// Ends the output, and briefly discards input. Closing with input unread would reset the
  /// connection, and a client that is still sending would never see its answer.
  void finish();

  bool is_readable() const override;
  bool is_writable() const override;
  ssize_t read(char* data, std::size_t size) override;
  /// Writes all of it, or fails.
  ssize_t write(const char* data, std::size_t size) override;
  socket_t socket() const override { return socket_.number(); }
  // Nothing here asks for addresses.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

 private:
  using Clock = std::chrono::steady_clock;

  bool await(short event) const;
  ssize_t receive();

  Descriptor socket_;
  std::array<char, 16'384> buffer_{};
  std::string_view unread_;
  std::size_t allowed_bytes_ = 0;
  Clock::time_point deadline_;
  Excess excess_ = Excess::none;
};

}  // namespace serve
