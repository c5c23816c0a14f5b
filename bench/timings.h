#pragma once

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

namespace bench {

template <class F>
double seconds_of(const F& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Calls `work(0)` to `work(threads - 1)` side by side, and waits for them.
template <class F>
void on_threads(int threads, const F& work) {
  std::vector<std::jthread> others;
  others.reserve(threads - 1);
  for (int i = 1; i < threads; ++i) others.emplace_back(work, i);
  work(0);
}

/// The times of one piece of work, which takes turns with others.
class Timings {
 public:
  template <class F>
  void take_turn(const F& work) {
    constexpr int turn_length = 4;
    work();  // Wakes the threads, and fills the caches.
    for (int i = 0; i < turn_length; ++i) seconds_.push_back(seconds_of(work));
  }

  double best() const { return std::ranges::min(seconds_); }
  double median() const {
    std::vector<double> sorted = seconds_;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }

 private:
  std::vector<double> seconds_;
};

}  // namespace bench
