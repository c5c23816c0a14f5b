#include "kernels/seat.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <chrono>
#include <thread>
#include <vector>

#include "kernels/standard_floats.h"

namespace lt::kernels {
namespace {

/// Longer than the gaps between the kernels of a call, and between calls in a loop.
constexpr auto kLinger = std::chrono::microseconds(200);

/// Spins, but now and then lets a thread run that is waiting for this core. Says when it has.
bool pause(unsigned& turns) {
#ifdef __x86_64__
  _mm_pause();
#endif
  if (++turns % 256 != 0) return false;
  std::this_thread::yield();
  return true;
}

/// Ours alone, so that the host's use of oneTBB and ours do not meet.
tbb::task_arena& arena() {
  // Never destroyed: a static object of the host may evaluate a tensor while the process exits.
  static auto& instance = *new tbb::task_arena(static_cast<int>(Seat::all().size()), 0);
  return instance;
}

}  // namespace

std::span<Seat> Seat::all() {
  static auto& seats = *new std::vector<Seat>(tbb::info::default_concurrency() - 1);
  return seats;
}

bool Seat::offer(const Job& job, int number) noexcept {
  State state = state_.load(std::memory_order_relaxed);
  if (state >= State::held ||
      !state_.compare_exchange_strong(state, State::held, std::memory_order_acquire))
    return false;
  if (state == State::empty) {
    try {
      // ThreadSanitizer cannot see oneTBB hand over the task, and with it this pointer.
      arena().enqueue([this]() __attribute__((no_sanitize("thread"))) { occupy(); });
    } catch (const std::exception&) {
      state_.store(State::empty, std::memory_order_release);
      return false;
    }
  }
  job_ = &job;
  number_ = number;
  state_.store(State::offered, std::memory_order_release);
  return true;
}

void Seat::finish() noexcept {
  for (unsigned turns = 0;; pause(turns)) {
    State state = state_.load(std::memory_order_acquire);
    if (state != State::working && state_.compare_exchange_strong(state, State::idle)) return;
  }
}

void Seat::occupy() noexcept {
  using Clock = std::chrono::steady_clock;
  [[maybe_unused]] const StandardFloats floats;
  Clock::time_point leave = Clock::time_point::max();
  for (unsigned turns = 0;;) {
    State state = state_.load(std::memory_order_relaxed);
    if (state == State::offered &&
        state_.compare_exchange_strong(state, State::working, std::memory_order_acquire)) {
      (*job_)(number_);
      state_.store(State::held, std::memory_order_release);
      leave = Clock::time_point::max();
      turns = 0;
    } else if (pause(turns)) {
      const Clock::time_point now = Clock::now();
      leave = std::min(leave, now + kLinger);
      state = State::idle;
      if (now >= leave && state_.compare_exchange_strong(state, State::empty)) return;
    }
  }
}

}  // namespace lt::kernels
