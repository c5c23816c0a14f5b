#include "socket_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace serve {
namespace {

constexpr std::chrono::seconds linger_time(2);

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

SocketStream::SocketStream(Descriptor socket) : socket_(std::move(socket)) {
  // Headers and body are two writes, and the second would wait 40 ms for an acknowledgement.
  const int on = 1;
  setsockopt(socket_.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void SocketStream::finish() {
  shutdown(socket(), SHUT_WR);
  allow_time(linger_time);
  while (receive() > 0) unread_ = {};
}

bool SocketStream::is_readable() const { return has_buffered_input() || await(POLLIN); }

bool SocketStream::is_writable() const { return await(POLLOUT); }

ssize_t SocketStream::read(char* data, std::size_t size) {
  if (allowed_bytes_ == 0) {
    excess_ = Excess::bytes;
    return -1;
  }
  if (unread_.empty()) {
    if (const ssize_t count = receive(); count <= 0) return count;
  }
  const std::size_t count = unread_.copy(data, std::min(size, allowed_bytes_));
  unread_.remove_prefix(count);
  allowed_bytes_ -= count;
  return count;
}

ssize_t SocketStream::write(const char* data, std::size_t size) {
  for (std::size_t sent = 0; sent < size;) {
    const ssize_t count = send(socket(), data + sent, size - sent, MSG_NOSIGNAL);
    if (count >= 0) {
      sent += count;
    } else if (!should_retry() || !await(POLLOUT)) {
      return -1;
    }
  }
  return size;
}

bool SocketStream::await(short event) const {
  pollfd watched{socket(), event, 0};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    if (left.count() <= 0) return false;
    const int ready = poll(&watched, 1, static_cast<int>(left.count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

ssize_t SocketStream::receive() {
  while (await(POLLIN)) {
    const ssize_t count = recv(socket(), buffer_.data(), buffer_.size(), 0);
    if (count > 0) unread_ = std::string_view(buffer_.data(), count);
    if (count >= 0 || !should_retry()) return count;
  }
  excess_ = Excess::time;
  return -1;
}

}  // namespace serve
