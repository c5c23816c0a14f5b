#include "device/gpu/runtime/exit.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace lt::gpu {
namespace {

constexpr std::chrono::seconds kPause{5};

struct State {
  pid_t process = getpid();
  std::atomic<bool> exiting = false;
  std::mutex mutex;  ///< For all that follows.
  std::condition_variable idle;
  int active_calls = 0;
  std::vector<Backend*> backends;
  std::thread::id exiting_thread;  ///< Set first, to hold back new calls.
  std::chrono::steady_clock::time_point end_of_pause;
};

State& state() {
  static State& instance = *new State();  // Never destroyed: other threads use it to the end.
  return instance;
}

thread_local bool is_in_call = false;

void drain() {
  State& s = state();
  // A forked child has none of the threads that this waits for. Waiting would also deadlock if this
  // thread is itself in a call, as when a signal handler calls `exit`.
  if (s.exiting || s.process != getpid() || is_in_call) return;
  std::unique_lock lock(s.mutex);
  s.exiting_thread = std::this_thread::get_id();
  s.idle.wait(lock, [&] { return s.active_calls == 0; });
  // Wait on a new thread, because this thread's thread-local objects are already destroyed and
  // Oclgrind needs them. The wait runs on this thread only if no other can be started.
  std::async(std::launch::async | std::launch::deferred, [&] {
    for (Backend* backend : s.backends) backend->wait();
  }).wait();
  s.end_of_pause = std::chrono::steady_clock::now() + kPause;
  s.exiting = true;
  s.idle.notify_all();
}

}  // namespace

ExitGuard::ExitGuard() {
  State& s = state();
  std::unique_lock lock(s.mutex);
  if (s.exiting_thread != std::thread::id() && s.exiting_thread != std::this_thread::get_id()) {
    s.idle.wait(lock, [&] { return s.exiting.load(); });
    s.idle.wait_until(lock, s.end_of_pause, [] { return false; });
  }
  ++s.active_calls;
  is_in_call = true;
}

ExitGuard::~ExitGuard() {
  State& s = state();
  const std::scoped_lock lock(s.mutex);
  is_in_call = false;
  if (--s.active_calls == 0) s.idle.notify_all();
}

void finish_at_exit(Backend& backend) {
  const std::scoped_lock lock(state().mutex);
  state().backends.push_back(&backend);
}

void renew_exit_handler() { std::atexit(drain); }

bool is_exiting() { return state().exiting; }

void require_compiler() {
  if (is_exiting())
    throw Failure("the process is exiting, and the device's compiler has shut down");
}

}  // namespace lt::gpu
