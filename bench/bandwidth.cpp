#include "bandwidth.h"

#include <lt/ops/create.h>

#include <algorithm>
#include <functional>
#include <span>

namespace bench {
namespace {

constexpr std::int64_t least_bytes_timed = std::int64_t{256} << 20;

/// Reads `streams` parts of `words` side by side, a cache line at a time.
[[gnu::always_inline]] inline std::uint64_t read(std::span<const std::int64_t> words,
                                                 std::size_t streams) {
  using Vector [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = std::uint64_t;
  const auto* vectors = reinterpret_cast<const Vector*>(words.data());
  const std::size_t length = words.size_bytes() / sizeof(Vector) / streams;
  Vector sum{};
  for (std::size_t i = 0; i + 1 < length; i += 2) {
    for (std::size_t at = i; at < streams * length; at += length) {
      sum += vectors[at] + vectors[at + 1];
    }
  }
  return sum[0] + sum[1] + sum[2] + sum[3];
}

#ifdef __x86_64__
[[gnu::target("avx2")]] std::uint64_t read_avx2(std::span<const std::int64_t> words,
                                                std::size_t streams) {
  return read(words, streams);
}
#endif

std::uint64_t read_fastest(std::span<const std::int64_t> words, std::size_t streams) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return read_avx2(words, streams);
#endif
  return read(words, streams);
}

}  // namespace

Bandwidth::Bandwidth(std::int64_t bytes, int threads)
    : words_(lt::arange(0, bytes / 8).span<std::int64_t>()),
      threads_(threads),
      passes_((least_bytes_timed + bytes - 1) / bytes) {}

void Bandwidth::take_turn() {
  for (std::size_t i = 0; i < timings_.size(); ++i) {
    timings_[i].take_turn([&] { read_all(std::size_t{1} << i); });
  }
}

double Bandwidth::bytes_per_second(double (Timings::*seconds)() const) const {
  const double least = std::invoke(seconds, std::ranges::min(timings_, {}, seconds));
  return static_cast<double>(passes_ * words_.size_bytes()) / least;
}

void Bandwidth::read_all(std::size_t streams) {
  const std::size_t share = words_.size() / threads_;
  on_threads(threads_, [&](int thread) {
    std::uint64_t sum = 0;
    for (std::int64_t pass = 0; pass < passes_; ++pass) {
      sum += read_fastest(words_.subspan(thread * share, share), streams);
      asm volatile("" ::: "memory");  // Otherwise one pass could stand for all.
    }
    sum_ += sum;
  });
}

}  // namespace bench
