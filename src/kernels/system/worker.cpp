#include "kernels/system/worker.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "kernels/system/start_thread.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lt::kernels {
namespace {

/// How long a worker spins after a job before it sleeps. This is longer than the gaps between the
/// kernels of a call, and between calls in a loop, so those do not pay for a wake-up.
constexpr auto kSpinTime = std::chrono::microseconds(200);
/// How long callers work without a thread that the system has refused.
constexpr auto kRetryAfter = std::chrono::seconds(1);

/// One step of a spin wait. Now and then it yields to any thread that is waiting for this core, and
/// then returns true.
bool pause(unsigned& turns) {
#ifdef __x86_64__
  _mm_pause();
#endif
  if (++turns % 256 != 0) return false;
  std::this_thread::yield();
  return true;
}

}  // namespace

std::span<Worker> Worker::all() {
  // Never destroyed: kernels may still run while the process exits.
  static auto& workers = *new std::vector<Worker>(processor_count() - 1);
  return workers;
}

bool Worker::offer(const Job& job, int number) noexcept {
  State state = state_.load(std::memory_order_relaxed);
  if (state >= State::held ||
      !state_.compare_exchange_strong(state, State::held, std::memory_order_acquire))
    return false;
  if (state == State::asleep) {
    if (!has_thread_ && !start()) {
      state_.store(State::asleep, std::memory_order_release);
      return false;
    }
    sem_post(&wake_);
  }
  job_ = &job;
  number_ = number;
  state_.store(State::offered, std::memory_order_release);
  return true;
}

void Worker::finish() noexcept {
  for (unsigned turns = 0;; pause(turns)) {
    State state = state_.load(std::memory_order_acquire);
    if (state != State::working && state_.compare_exchange_strong(state, State::idle)) return;
  }
}

bool Worker::start() noexcept {
  if (Clock::now() < next_attempt_) return false;
  next_attempt_ = Clock::now() + kRetryAfter;
  sem_init(&wake_, /*pshared=*/0, 0);
  has_thread_ = start_thread("lt worker", [this] {
    while (true) {
      if (sem_wait(&wake_) == 0) take_jobs_until_idle();
    }
  });
  return has_thread_;
}

void Worker::take_jobs_until_idle() noexcept {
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
      leave = std::min(leave, now + kSpinTime);
      state = State::idle;
      if (now >= leave && state_.compare_exchange_strong(state, State::asleep)) return;
    }
  }
}

}  // namespace lt::kernels
