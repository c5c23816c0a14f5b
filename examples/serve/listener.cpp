#include "listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace serve {
namespace {

std::string with_port(const std::string& host, int port) {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

int port_of(const Descriptor& socket) {
  sockaddr_in6 address{};  // IPv4's is shorter, and has its port in the same place.
  socklen_t size = sizeof address;
  getsockname(socket.number(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

Listener listen_on(const std::string& host, int port) {
  const std::string failure = "cannot listen on " + with_port(host, port) + ": ";
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first))
    throw std::runtime_error(failure + gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);

  int error = 0;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    Descriptor socket(::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    // A restart need not wait for the last run's connections to time out.
    const int on = 1;
    if (socket.number() >= 0 &&
        setsockopt(socket.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(socket.number(), address->ai_addr, address->ai_addrlen) == 0 &&
        listen(socket.number(), SOMAXCONN) == 0) {
      const int bound = port_of(socket);
      return {std::move(socket), bound, "http://" + with_port(host, bound)};
    }
    error = errno;
    // The host's next address might be free, but its clients would reach the other program.
    if (error == EADDRINUSE) {
      throw std::runtime_error(failure +
                               "the port is taken; choose another with --port, or 0 for any");
    }
  }
  throw std::runtime_error(failure + std::generic_category().message(error));
}

}  // namespace serve
