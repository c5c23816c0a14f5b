#pragma once

#include <lt/dim.h>

#include <atomic>
#include <cstdint>
#include <memory>

namespace lt {
class Generator;
}

namespace lt::runtime {

/// The counter behind a `Generator`. Number i of a range that starts at s is a hash of
/// s + i * `kStep`, as in the SplitMix64 generator of Steele, Lea and Flood.
class RandomStream {
 public:
  /// Odd, so the counter takes every value before it repeats.
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15U;

  static const std::shared_ptr<RandomStream>& of(const Generator& generator);

  void restart(std::uint64_t start) { next_ = start; }
  std::int64_t reserve(std::int64_t count) {
    return static_cast<std::int64_t>(next_.fetch_add(static_cast<std::uint64_t>(count) * kStep));
  }

 private:
  std::atomic<std::uint64_t> next_{0};
};

/// A random operator's need for numbers.
struct Draw {
  std::shared_ptr<RandomStream> stream;
  Dim count;
};

}  // namespace lt::runtime
