#pragma once

#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>

#include "base/function_ref.h"

namespace lt::kernels {

/// A thread of the pool that `parallel_for` uses. It is started by the first offer of a job, and
/// spins for a moment after each job, so that the next kernel finds it running with its cache warm.
///
/// The pool is not oneTBB's, since oneTBB ends the process if it cannot start a thread.
class alignas(128) Worker {
 public:
  using Job = FunctionRef<void(int)>;

  /// Returns the pool: one worker for each processor that the process may use, less one for the
  /// caller.
  static std::span<Worker> all();

  /// Asks the worker to run `job(number)`. Returns false if another caller has the worker, or its
  /// thread cannot be started. `job` must not throw, and must outlast `finish`.
  bool offer(const Job& job, int number) noexcept;
  /// Withdraws the job if it has not begun, and otherwise waits for it. So a caller never waits for
  /// a worker to wake up.
  void finish() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  /// The thread is running, or being woken, in every state but `asleep`. One caller owns the worker
  /// in `held`, `offered` and `working`.
  enum class State : std::uint8_t { asleep, idle, held, offered, working };

  bool start() noexcept;
  void take_jobs_until_idle() noexcept;

  std::atomic<State> state_{State::asleep};
  const Job* job_ = nullptr;
  int number_ = 0;
  bool has_thread_ = false;
  Clock::time_point next_attempt_;  ///< When starting the thread may be tried again.
  sem_t wake_{};
};

}  // namespace lt::kernels
