#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "kernels/function_ref.h"

namespace lt::kernels {

/// A place for one helping thread. Its occupant is one of oneTBB's workers, which stays for a
/// moment after each job: the next kernel then finds it running, with its cache warm.
///
/// The caller never enters an arena. So it waits only for work that has begun, runs none of its
/// host's tasks, and is not cancelled with them.
class alignas(128) Seat {
 public:
  using Job = FunctionRef<void(int)>;

  /// One for each processor that the process may use, but the first.
  static std::span<Seat> all();

  /// False if another caller has it. `job` must not throw, and must outlast `finish`.
  bool offer(const Job& job, int number) noexcept;
  /// Takes the offer back, or else waits for the job.
  void finish() noexcept;

 private:
  /// A worker is here, or on its way, in all but the first. A caller owns the seat in the last
  /// three.
  enum class State : std::uint8_t { empty, idle, held, offered, working };

  void occupy() noexcept;

  std::atomic<State> state_{State::empty};
  const Job* job_ = nullptr;
  int number_ = 0;
};

}  // namespace lt::kernels
