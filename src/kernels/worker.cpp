#include "kernels/worker.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>
#include <vector>

#include "kernels/standard_floats.h"

namespace lt::kernels {
namespace {

/// Longer than the gaps between the kernels of a call, and between calls in a loop.
constexpr auto kLinger = std::chrono::microseconds(200);
/// How long callers work without a thread that the system has refused.
constexpr auto kRetryAfter = std::chrono::seconds(1);
constexpr std::size_t kStackBytes = std::size_t{4} << 20;

/// Spins, but now and then lets a thread run that is waiting for this core. Says when it has.
bool pause(unsigned& turns) {
#ifdef __x86_64__
  _mm_pause();
#endif
  if (++turns % 256 != 0) return false;
  std::this_thread::yield();
  return true;
}

/// Those of the process, and not of the calling thread, which the host may have bound to one.
class Processors {
 public:
  Processors() : known_(sched_getaffinity(getpid(), sizeof set_, set_.data()) == 0) {}

  int count() const { return known_ ? CPU_COUNT_S(sizeof set_, set_.data()) : 1; }
  void bind_this_thread() const {
    if (known_) sched_setaffinity(0, sizeof set_, set_.data());
  }

 private:
  std::array<cpu_set_t, 8> set_{};  ///< Linux has at most 8,192.
  bool known_;
};

const Processors& processors() {
  static const Processors found;
  return found;
}

/// All but those that a thread causes itself, so that the host's signals reach the host's threads.
sigset_t blocked_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF})
    sigdelset(&signals, own);
  return signals;
}

}  // namespace

std::span<Worker> Worker::all() {
  // Never destroyed: kernels may still run while the process exits.
  static auto& workers = *new std::vector<Worker>(processors().count() - 1);
  return workers;
}

bool Worker::offer(const Job& job, int number) noexcept {
  State state = state_.load(std::memory_order_relaxed);
  if (state >= State::held ||
      !state_.compare_exchange_strong(state, State::held, std::memory_order_acquire))
    return false;
  if (state == State::asleep) {
    if (!has_thread_ && !start_thread()) {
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

bool Worker::start_thread() noexcept {
  if (Clock::now() < next_attempt_) return false;
  sem_init(&wake_, /*pshared=*/0, 0);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // A new thread inherits its creator's signal mask.
  const sigset_t blocked = blocked_signals();
  sigset_t hosts;
  pthread_sigmask(SIG_SETMASK, &blocked, &hosts);
  pthread_t thread{};
  const auto begin = [](void* self) -> void* { static_cast<Worker*>(self)->serve(); };
  has_thread_ = pthread_create(&thread, &attributes, begin, this) == 0;
  pthread_sigmask(SIG_SETMASK, &hosts, nullptr);
  pthread_attr_destroy(&attributes);
  next_attempt_ = Clock::now() + kRetryAfter;
  return has_thread_;
}

void Worker::serve() noexcept {
  pthread_setname_np(pthread_self(), "lt worker");
  processors().bind_this_thread();
  [[maybe_unused]] const StandardFloats floats;
  while (true) {
    if (sem_wait(&wake_) == 0) take_jobs_until_idle();
  }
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
      leave = std::min(leave, now + kLinger);
      state = State::idle;
      if (now >= leave && state_.compare_exchange_strong(state, State::asleep)) return;
    }
  }
}

}  // namespace lt::kernels
