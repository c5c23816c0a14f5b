#include "kernels/system/start_thread.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <new>
#include <utility>

#include "kernels/system/standard_floats.h"

namespace lt::kernels {
namespace {

constexpr std::size_t kStackBytes = std::size_t{4} << 20;

/// The CPU affinity of the process. That of the calling thread will not do, since the host may have
/// pinned it to one processor.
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

/// Returns all signals but those that a thread causes itself, so that the host's signals reach the
/// host's threads.
sigset_t blocked_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF})
    sigdelset(&signals, own);
  return signals;
}

struct Start {
  const char* name;
  std::function<void()> work;
};

void* begin(void* argument) {
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  processors().bind_this_thread();
  [[maybe_unused]] const StandardFloats floats;
  start->work();
  return nullptr;
}

}  // namespace

int processor_count() { return processors().count(); }

bool start_thread(const char* name, std::function<void()> work) noexcept {
  auto* start = new (std::nothrow) Start{name, std::move(work)};
  if (start == nullptr) return false;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // A new thread inherits its creator's signal mask.
  const sigset_t blocked = blocked_signals();
  sigset_t hosts;
  pthread_sigmask(SIG_SETMASK, &blocked, &hosts);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, begin, start) == 0;
  pthread_sigmask(SIG_SETMASK, &hosts, nullptr);
  pthread_attr_destroy(&attributes);
  if (!started) delete start;
  return started;
}

}  // namespace lt::kernels
