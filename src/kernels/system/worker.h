#pragma once

#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>

#include "kernels/function_ref.h"

namespace lt::kernels {

/// A thread that helps callers of `parallel_for`. It is started by the first offer, and spins for a
/// moment after each job, so that the next kernel finds it running with its cache warm.
///
/// These are not oneTBB's workers, since oneTBB ends the process if it cannot start one.
class alignas(128) Worker {
 public:
  using Job = FunctionRef<void(int)>;

  /// One for each processor that the process may use, but the first.
  static std::span<Worker> all();

  /// False if another caller has the worker, or the system has no thread to spare. `job` must not
  /// throw, and must outlast `finish`.
  bool offer(const Job& job, int number) noexcept;
  /// Takes the offer back, or else waits for the job. So a caller waits only for work that has
  /// begun.
  void finish() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  /// The thread is spinning, or being woken, in all but the first. A caller owns the worker in the
  /// last three.
  enum class State : std::uint8_t { asleep, idle, held, offered, working };

  bool start() noexcept;
  void take_jobs_until_idle() noexcept;

  std::atomic<State> state_{State::asleep};
  const Job* job_ = nullptr;
  int number_ = 0;
  bool has_thread_ = false;
  Clock::time_point next_attempt_;  ///< At starting the thread.
  sem_t wake_{};
};

}  // namespace lt::kernels
