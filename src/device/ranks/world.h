#pragma once

// This process's connection to the other ranks, and how an error reaches them.

#include <lt/error.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "device/ranks/announcement.h"
#include "device/ranks/transport.h"

namespace lt::ranks {

/// It is never destroyed. All but `transport` and `mutex` need the lock.
class World {
 public:
  /// Null unless a launcher has started several ranks. The first call loads the plug-in.
  static World* open();
  /// As `Transport::core_sharers`, and 1 until the world is open.
  static int core_sharers();

  Transport& transport() const { return *transport_; }
  std::mutex& mutex() { return mutex_; }

  /// Starts the exchange of announcements. A failure that the others have yet to hear of goes
  /// first.
  void announce(const Announcement& own);
  /// Once that is done: each rank's. Throws if they object to the collective.
  std::span<const Announcement> agreement();
  /// Both of those, and the wait between them.
  std::span<const Announcement> agree(const Announcement& own);

  /// Calls `is_done` until it holds, which is an error after the time limit.
  void wait(FunctionRef<bool()> is_done) { wait(is_done, timeout_); }
  /// Calls the transport. If that fails, so does every later collective.
  void use_transport(FunctionRef<void(Transport&)> action);
  bool is_transport_done();

  /// For an error that comes when all have agreed that a call has finished. The next collective
  /// reports it.
  void defer(const Error& error) { deferred_ = error; }

 private:
  World(Transport& transport, std::chrono::seconds timeout);

  static bool leave(bool has_failed);
  void wait(FunctionRef<bool()> is_done, std::optional<std::chrono::seconds> limit);
  [[noreturn]] void close(const Error& reason);

  Transport* transport_;
  std::chrono::seconds timeout_;
  int process_;
  std::mutex mutex_;
  Announcement own_;
  std::vector<Announcement> all_;
  std::vector<int> counts_, offsets_;  ///< Of the announcements, in bytes.
  std::optional<Error> deferred_;
  std::optional<Error> closed_;  ///< Why there can be no more collectives.
  bool has_one_ended_ = false;   ///< Then no rank waits for another's announcement any more.
};

enum class Caller : std::uint8_t { lazy_code, function };

/// Runs a call that has collectives, so that it throws on all ranks or on none. Inside another such
/// call, it is a part of that.
void together(Caller caller, FunctionRef<void()> call);
/// Agrees now that the running call has succeeded, and not only at its end, as before a write that
/// cannot be undone. Does nothing the second time.
void finish_together();

/// Whether any rank says yes. Every rank must ask at the same point.
bool vote(bool answer);

}  // namespace lt::ranks
