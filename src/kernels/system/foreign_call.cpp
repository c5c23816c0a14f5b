#include "kernels/system/foreign_call.h"

#include <atomic>
#include <chrono>
#include <thread>

namespace lt::kernels {
namespace {

std::atomic<int> calls{0};
std::atomic<bool> exiting{false};
thread_local bool is_exiting_thread = false;
thread_local int own_calls = 0;

/// This runs after the destructors of the host's static objects, which may join threads that still
/// use lt, and before the finalisers of the libraries that lt links or has loaded.
[[gnu::destructor(101)]] void wait_for_calls() {
  is_exiting_thread = true;
  exiting = true;
  // A signal handler may have called `exit` during this thread's own call, which will never end.
  while (calls > own_calls) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace

ForeignCall::ForeignCall() {
  ++calls;
  allowed_ = !exiting || is_exiting_thread;
  if (allowed_) ++own_calls;
  if (!allowed_) --calls;
}

ForeignCall::~ForeignCall() {
  if (!allowed_) return;
  --own_calls;
  --calls;
}

void ForeignCall::require() const {
  // Sleep until the process ends. An exception could abort it, and so replace the host's exit
  // status.
  while (!allowed_) std::this_thread::sleep_for(std::chrono::hours(1));
}

void forget_foreign_calls() { calls = 0; }

}  // namespace lt::kernels
