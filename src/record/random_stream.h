#pragma once

#include <lt/dim.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>
#include "ir/size/size.h"

namespace lt {
class Generator;
}

namespace lt::record {

/// The counter behind a `Generator`. Number i of a range that starts at s is a hash of
/// s + i * `kStep`, as in the SplitMix64 generator of Steele, Lea and Flood.
class RandomStream {
 public:
  /// Odd, so the counter takes every value before it repeats.
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15U;

  static const std::shared_ptr<RandomStream>& of(const Generator& generator);

  void restart(std::uint64_t start) { next_ = start; }
  std::uint64_t position() const { return next_; }
  std::int64_t reserve(std::int64_t count) {
    return static_cast<std::int64_t>(next_.fetch_add(static_cast<std::uint64_t>(count) * kStep));
  }

 private:
  std::atomic<std::uint64_t> next_{0};
};

using Streams = std::span<const std::shared_ptr<RandomStream>>;

/// The streams that a trace draws from. A graph holds none of them, so that its plan serves any. It
/// has a symbol for each, whose value is the stream's position among those that a run is given.
struct StreamTable {
  Dim symbol_for(const std::shared_ptr<RandomStream>& stream) {
    const auto found = std::ranges::find(streams, stream);
    if (found != streams.end()) return symbols[found - streams.begin()];
    streams.push_back(stream);
    return symbols.emplace_back(ir::new_symbol({}));
  }

  std::vector<std::shared_ptr<RandomStream>> streams;
  std::vector<Dim> symbols;
};

}  // namespace lt::record
