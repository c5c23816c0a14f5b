#pragma once

#include <lt/tensor.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "timings.h"

namespace bench {

/// Plain reads of a tensor, whose memory has the same kind of pages as weights have. If it fits in
/// a cache, the bandwidth is that cache's.
class Bandwidth {
 public:
  Bandwidth(std::int64_t bytes, int threads);

  void take_turn();

  /// With the best number of streams for each thread, which depends on the processor's prefetcher.
  double bytes_per_second(double (Timings::*seconds)() const = &Timings::median) const;

 private:
  void read_all(std::size_t streams);

  lt::Span<std::int64_t> words_;
  int threads_;
  std::int64_t passes_;  ///< Enough to hide the cost of starting the threads.
  std::array<Timings, 4> timings_;
  std::atomic<std::uint64_t> sum_ = 0;  ///< Keeps the reads from being optimised away.
};

}  // namespace bench
