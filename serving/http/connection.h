#pragma once

// Only server.cpp includes this, so that Asio's sockets are compiled once.

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <future>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <unordered_set>
#include <utility>

#include "gzip.h"
#include "messages.h"
#include "server.h"

namespace serve {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

class Connection;

/// What all the connections of a server share.
struct Site {
  asio::io_context& io;
  Handlers handlers;
  HttpLimits limits;
  HttpCounters& counters;
  std::unordered_set<Connection*> served{};
  std::unordered_set<Connection*> refused{};  ///< These are being told that there is no room.
  std::size_t unsent_bytes = 0;
};

/// Reads a request, waits for its answer, writes that, and starts again. It lives for as long as
/// one of those steps is pending. All its functions run on the thread of `Site::io`.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, Site& site)
      : site_(site), socket_(std::move(socket)), timer_(site.io), reader_(site.limits.body_bytes) {
    socket_.non_blocking(true);
    // Otherwise the end of an answer may wait 40 ms for an acknowledgement.
    socket_.set_option(Tcp::no_delay(true));
  }

  ~Connection() {
    site_.served.erase(this);
    site_.refused.erase(this);
    site_.counters.connections = std::ssize(site_.served);
  }

  void start() {
    if (site_.served.size() < site_.limits.connections) {
      site_.served.insert(this);
      site_.counters.connections = std::ssize(site_.served);
      return await_request();
    }
    site_.refused.insert(this);
    refuse({503, "too_many_connections",
            "the server has its " + std::to_string(site_.limits.connections) +
                " connections; try again shortly"});
  }

  /// Ends the connection once it has answered the requests that have begun to arrive by now.
  void drain() {
    ErrorCode ignored;
    drain_offset_ = received_bytes_ + socket_.available(ignored);
    if (phase_ == Phase::reading && is_drained()) close();
  }

 private:
  enum class Phase : std::uint8_t { reading, computing, writing, lingering, closed };
  using Clock = std::chrono::steady_clock;
  using Step = void (Connection::*)();

  static constexpr std::size_t linger_seconds = 2;
  static constexpr std::size_t small_answer_bytes = 1 << 20;

  bool is_drained() const { return received_bytes_ - reader_.pending_bytes() >= drain_offset_; }

  void await_request() {
    if (is_drained()) return linger();
    set_deadline(site_.limits.timeout_seconds);
    parse();
  }

  void parse() {
    phase_ = Phase::reading;
    refusing_on_failure([&] {
      if (std::optional<Request> request = reader_.next()) return compute(*std::move(request));
      if (!reader_.take_expectation()) return await_input();
      write({"HTTP/1.1 100 Continue\r\n\r\n", ""}, &Connection::parse);
    });
  }

  /// Asio only waits, and `read` does the reading, so that `drain` can count all that has arrived.
  void await_input() {
    socket_.async_wait(Tcp::socket::wait_read,
                       [self = shared_from_this(), phase = phase_](const ErrorCode& error) {
                         if (!error && self->phase_ == phase) self->read();
                       });
  }

  void read() {
    std::array<char, 16'384> bytes{};
    ErrorCode error;
    const std::size_t count = socket_.read_some(asio::buffer(bytes), error);
    if (error == asio::error::would_block) return await_input();
    if (phase_ == Phase::lingering) return error ? close() : await_input();

    const bool begun = reader_.pending_bytes() > 0;
    if (error) return begun ? refuse(invalid_http("the request is cut off")) : close();
    // The time for a request counts from its first byte, and later bytes do not extend it.
    if (!begun) set_deadline(site_.limits.timeout_seconds);
    received_bytes_ += count;
    reader_.append({bytes.data(), count});
    parse();
  }

  void compute(Request request) {
    phase_ = Phase::computing;
    is_head_ = request.method == "HEAD";
    keep_alive_ = request.keep_alive;
    std::packaged_task<Reply()> task([&site = site_, request = std::move(request)]() mutable {
      if (request.gzipped) request.body = gunzip(request.body, site.limits.body_bytes);
      return site.handlers.answer(request);
    });
    reply_ = task.get_future();
    try {
      // The worker gives its reference back, so that the connection never ends on that thread.
      worker_ = std::jthread([task = std::move(task), self = shared_from_this(),
                              busy = asio::make_work_guard(site_.io)]() mutable {
        task();
        asio::post(busy.get_executor(), [self = std::move(self)] { self->deliver(); });
      });
    } catch (const std::system_error&) {
      throw Refusal(503, "out_of_threads", "the server cannot start a thread; try again shortly");
    }
  }

  void deliver() {
    refusing_on_failure([&] { respond(reply_.get()); });
  }

  template <class Action>
  void refusing_on_failure(const Action& action) {
    try {
      action();
    } catch (const Refusal& refusal) {
      refuse(refusal);
    } catch (const std::exception& error) {
      refuse({500, "internal_error", error.what()});
    }
  }

  /// A refusal always ends the connection, since the rest of the request may be unread.
  void refuse(const Refusal& refusal) {
    if (phase_ == Phase::reading) is_head_ = reader_.method_is_head();
    keep_alive_ = false;
    respond(site_.handlers.refuse(refusal));
  }

  void respond(Reply reply) {
    // Clients that are slow to read must not make the server hold any amount.
    if (reply.body.size() > small_answer_bytes && site_.unsent_bytes > site_.limits.unsent_bytes)
      reply = site_.handlers.refuse(
          {503, "too_many_answers", "too many answers are still unread; try again shortly"});
    const bool goes_on = keep_alive_ && !is_drained();
    const std::size_t timeout = site_.limits.timeout_seconds;
    std::string head = format_head(reply, goes_on ? std::optional(timeout) : std::nullopt);
    ++site_.counters.responses.at(reply.status);
    set_deadline(timeout);
    write({std::move(head), is_head_ ? std::string() : std::move(reply.body)},
          goes_on ? &Connection::await_request : &Connection::linger);
  }

  void write(std::array<std::string, 2> parts, Step next) {
    phase_ = Phase::writing;
    const auto output = std::make_shared<const std::array<std::string, 2>>(std::move(parts));
    site_.unsent_bytes += output->back().size();
    asio::async_write(socket_,
                      std::array{asio::buffer(output->front()), asio::buffer(output->back())},
                      [self = shared_from_this(), output, next](const ErrorCode& error, auto) {
                        self->site_.unsent_bytes -= output->back().size();
                        if (!error && self->phase_ == Phase::writing) (*self.*next)();
                      });
  }

  /// Ends the output, and briefly discards input. Closing with input unread would reset the
  /// connection, and a client that is still sending would never see its answer.
  void linger() {
    phase_ = Phase::lingering;
    ErrorCode ignored;
    // NOLINTNEXTLINE(bugprone-unused-return-value): if the client has left, `read` finds out.
    socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    set_deadline(linger_seconds);
    await_input();
  }

  void close() {
    phase_ = Phase::closed;
    socket_.close();
  }

  void set_deadline(std::size_t seconds) {
    timer_.expires_after(std::chrono::seconds(seconds));
    timer_.async_wait([weak = weak_from_this()](const ErrorCode& /*error*/) {
      // This is also called for a deadline that a later one has replaced.
      const std::shared_ptr<Connection> self = weak.lock();
      if (self && self->timer_.expiry() <= Clock::now()) self->time_out();
    });
  }

  void time_out() {
    if (phase_ == Phase::computing) return;  // The limit is on the client's time alone.
    if (phase_ != Phase::reading || reader_.pending_bytes() == 0) return close();
    socket_.cancel();
    refuse({408, "request_timeout",
            "the request did not arrive within " + std::to_string(site_.limits.timeout_seconds) +
                " s"});
  }

  Site& site_;
  Tcp::socket socket_;
  asio::steady_timer timer_;
  RequestReader reader_;
  Phase phase_ = Phase::reading;
  std::uint64_t received_bytes_ = 0;
  /// A request that begins at or after this byte of the input is not answered.
  std::uint64_t drain_offset_ = std::numeric_limits<std::uint64_t>::max();

  // These belong to the request that is being answered.
  bool is_head_ = false;
  bool keep_alive_ = false;
  std::future<Reply> reply_;
  std::jthread worker_;  ///< The next request joins it, or else the destructor does.
};

}  // namespace serve
