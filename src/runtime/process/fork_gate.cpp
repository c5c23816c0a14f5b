#include "runtime/process/fork_gate.h"

#include <lt/error.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "device/cpu/cpu_driver.h"
#include "device/registry.h"

namespace lt::runtime {
namespace {

constexpr auto kLongestWait = std::chrono::seconds(1);
constexpr auto kNap = std::chrono::microseconds(100);

/// Threads count themselves in different cache lines.
struct alignas(64) Stripe {
  std::atomic<int> inside{0};
};
std::array<Stripe, 64> stripes;
std::atomic<unsigned> threads_seen{0};

struct Visitor {
  Stripe* stripe = nullptr;
  int depth = 0;
};
thread_local Visitor visitor;

std::mutex one_fork;
std::atomic<bool> closed{false};
bool was_empty = true;
bool usable = true;

bool has_others_inside() {
  return std::ranges::any_of(stripes, [](const Stripe& stripe) {
    return stripe.inside > (&stripe == visitor.stripe && visitor.depth > 0 ? 1 : 0);
  });
}

void before_fork() {
  one_fork.lock();
  closed = true;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  // A thread that is only looking in shows for a moment, so the answer is not asked for twice.
  was_empty = !has_others_inside();
  while (!was_empty && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kNap);
    was_empty = !has_others_inside();
  }
  device::pool_mutex().lock();
}

void after_fork() {
  device::pool_mutex().unlock();
  closed = false;
  one_fork.unlock();
}

void in_child() {
  usable = usable && was_empty;
  for (Stripe& stripe : stripes)
    stripe.inside = &stripe == visitor.stripe && visitor.depth > 0 ? 1 : 0;
  device::work_alone_from_now_on();
  device::disown_drivers();
  after_fork();
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, in_child);

}  // namespace

InsideLibrary::InsideLibrary(std::nothrow_t /*unused*/) noexcept {
  Visitor& self = visitor;
  if (self.depth++ > 0) return;
  if (self.stripe == nullptr) self.stripe = &stripes[threads_seen++ % stripes.size()];
  for (++self.stripe->inside; closed; ++self.stripe->inside) {
    --self.stripe->inside;
    while (closed) std::this_thread::sleep_for(kNap);
  }
}

InsideLibrary::InsideLibrary() : InsideLibrary(std::nothrow) {
  if (usable) return;
  throw Error(ErrorKind::device,
              "lt cannot be used in this process: it was forked while another thread was in a long "
              "call of lt");
}

InsideLibrary::~InsideLibrary() {
  Visitor& self = visitor;
  if (--self.depth == 0) self.stripe->inside.fetch_sub(1, std::memory_order_release);
}

bool InsideLibrary::is_usable() { return usable; }

}  // namespace lt::runtime
