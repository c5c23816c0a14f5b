#include "server.h"

#include <sys/socket.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <utility>

namespace serve {
namespace {

using namespace std::chrono_literals;

/// A refusal takes a thread for a moment too. Past these, clients wait in the kernel's backlog.
constexpr std::size_t max_refusals = 32;

bool has_ended(const std::future<void>& thread) {
  return thread.wait_for(0s) == std::future_status::ready;
}

/// Counts one for as long as it lives.
class Presence {
 public:
  explicit Presence(Counters::Count& count) : count_(count) { ++count_; }
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { --count_; }

 private:
  Counters::Count& count_;
};

void serve_and_count(Descriptor socket, const Site& site) {
  const Presence presence(site.counters.connections);
  serve_connection(std::move(socket), site);
}

}  // namespace

Server::Server(Descriptor listening, Handler handler, const Limits& limits, Counters& counters)
    : site_{std::move(handler), limits, counters},
      acceptor_([this, socket = std::move(listening)]() mutable {
        accept_until_stopped(std::move(socket));
      }) {}

Server::~Server() { site_.stop.set(); }

void Server::accept_until_stopped(Descriptor listening) {
  while (!site_.stop.is_set()) {
    const bool knocked = site_.stop.await_input(listening.number(), 1s);
    served_.remove_if(has_ended);
    refused_.remove_if(has_ended);
    // What it lacks, a place, a descriptor or a thread, comes back when a connection ends.
    if (knocked && !accept_one(listening)) std::this_thread::sleep_for(10ms);
  }
  // For its client, a connection in the backlog has been accepted already.
  while (accept_one(listening)) continue;
}

bool Server::accept_one(const Descriptor& listening) {
  const bool room = served_.size() < site_.limits.connections;
  if (!room && refused_.size() >= max_refusals) return false;
  Descriptor socket(accept4(listening.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket.number() < 0) return false;
  try {
    (room ? served_ : refused_)
        .push_back(std::async(std::launch::async, room ? serve_and_count : refuse_connection,
                              std::move(socket), std::cref(site_)));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace serve
