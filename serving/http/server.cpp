#include "server.h"

#include <chrono>
#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>

#include "connection.h"

namespace serve {
namespace {

/// A refusal takes a descriptor for a moment too. Past these, clients wait in the kernel's backlog.
constexpr std::size_t max_refusals = 32;

std::string with_port(const std::string& host, int port) {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

Tcp::acceptor listen_on(asio::io_context& io, const std::string& host, int port) {
  const std::string failure = "cannot listen on " + with_port(host, port) + ": ";
  ErrorCode error;
  for (const auto& address : Tcp::resolver(io).resolve(host, std::to_string(port),
                                                       Tcp::resolver::numeric_service, error)) {
    try {
      return {io, address.endpoint()};
    } catch (const boost::system::system_error& problem) {
      error = problem.code();
    }
    // The host's next address might be free, but its clients would reach the other program.
    if (error == asio::error::address_in_use) {
      throw std::runtime_error(failure +
                               "the port is taken; choose another with --port, or 0 for any");
    }
  }
  throw std::runtime_error(failure + error.message());
}

}  // namespace

struct Listener::State {
  State(const std::string& host, int port) : host(host), acceptor(listen_on(io, host, port)) {
    acceptor.non_blocking(true);
    // Otherwise Asio would block for another client when one has left before it was accepted.
    acceptor.set_option(Tcp::acceptor::enable_connection_aborted(true));
  }

  std::string host;
  asio::io_context io;
  Tcp::acceptor acceptor;
};

Listener::Listener(const std::string& host, int port)
    : state_(std::make_unique<State>(host, port)) {}

Listener::Listener(Listener&& other) noexcept = default;

Listener::~Listener() = default;

int Listener::port() const { return state_->acceptor.local_endpoint().port(); }

std::string Listener::url() const { return "http://" + with_port(state_->host, port()); }

/// The thread that accepts connections and runs them. It ends with the last of them after a stop.
class Server::Loop {
 public:
  Loop(Listener listener, Handlers handlers, const HttpLimits& limits, HttpCounters& counters)
      : listener_(std::move(listener)),
        acceptor_(listener_.state_->acceptor),
        site_{listener_.state_->io, std::move(handlers), limits, counters},
        pause_(site_.io) {
    await_client();
    thread_ = std::jthread([this] { run(); });
  }

  ~Loop() {
    asio::post(site_.io, [this] { drain(); });
  }

 private:
  void run() {
    while (!site_.io.stopped()) {
      try {
        site_.io.run();
      } catch (const std::exception&) {
        continue;  // The step that failed has dropped its connection, and the others go on.
      }
    }
  }

  void await_client() {
    acceptor_.async_wait(Tcp::acceptor::wait_read, [this](const ErrorCode& /*error*/) {
      if (!acceptor_.is_open()) return;
      if (accept_one()) return await_client();
      // What it lacks, a place, a descriptor or memory, comes back when a connection ends.
      pause_.expires_after(std::chrono::milliseconds(10));
      pause_.async_wait([this](const ErrorCode& /*error*/) { await_client(); });
    });
  }

  bool accept_one() {
    if (site_.served.size() >= site_.limits.connections && site_.refused.size() >= max_refusals)
      return false;
    try {
      std::make_shared<Connection>(acceptor_.accept(), site_)->start();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void drain() {
    // For its client, a connection in the backlog has been accepted already.
    while (accept_one()) continue;
    acceptor_.close();
    for (Connection* connection : site_.served) connection->drain();
  }

  Listener listener_;
  Tcp::acceptor& acceptor_;
  Site site_;
  asio::steady_timer pause_;
  std::jthread thread_;  ///< Last, so that it ends before what it uses.
};

Server::Server(Listener listener, Handlers handlers, const HttpLimits& limits,
               HttpCounters& counters)
    : loop_(std::make_unique<Loop>(std::move(listener), std::move(handlers), limits, counters)) {}

Server::~Server() = default;

}  // namespace serve
