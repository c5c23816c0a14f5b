// How close GPT-2's decode step comes to the speed at which this machine can read its weights.
// Everything takes turns, so that a change in the machine's load reaches all figures alike.

#include <lt/lt.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <iostream>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "decoder.h"
#include "options.h"
#include "weights.h"

namespace {

constexpr int threads = 2;
constexpr int rounds = 10;
constexpr int turn_length = 4;
constexpr std::int64_t small_capacity = 64;
constexpr std::int64_t early_position = 32;

class Timings {
 public:
  template <class F>
  void take_turn(const F& work) {
    work();  // Wakes the threads, and the first time packs the weights.
    for (int i = 0; i < turn_length; ++i) {
      const auto start = std::chrono::steady_clock::now();
      work();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      seconds_.push_back(taken.count());
    }
  }

  double median() const {
    std::vector<double> sorted = seconds_;
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }

 private:
  std::vector<double> seconds_;
};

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

/// Plain reads of a tensor, whose memory has the same kind of pages as the weights.
class Bandwidth {
 public:
  explicit Bandwidth(std::int64_t bytes) : words_(lt::arange(0, bytes / 8).span<std::int64_t>()) {}

  void take_turn() {
    for (std::size_t i = 0; i < timings_.size(); ++i) {
      timings_[i].take_turn([&] { read_all(std::size_t{1} << i); });
    }
  }

  /// With the best number of streams for each thread, which depends on the processor's prefetcher.
  double bytes_per_second() const {
    const double best = std::ranges::min(timings_, {}, &Timings::median).median();
    return static_cast<double>(words_.size_bytes()) / best;
  }

 private:
  void read_all(std::size_t streams) {
    const std::size_t share = words_.size() / threads;
    const auto read_share = [&](int i) {
      sum_ += read_fastest(words_.subspan(i * share, share), streams);
    };
    std::array<std::jthread, threads - 1> others;
    for (int i = 1; i < threads; ++i) others[i - 1] = std::jthread(read_share, i);
    read_share(0);
  }

  lt::Span<std::int64_t> words_;
  std::array<Timings, 4> timings_;
  std::atomic<std::uint64_t> sum_ = 0;  ///< Keeps the reads from being optimised away.
};

/// The matrices that a step reads whole. The rest is a thousandth of that.
std::int64_t streamed_bytes(const generate::Weights& weights) {
  std::int64_t count = weights.tokens.numel();
  for (const generate::Layer& layer : weights.layers) {
    count += layer.attention_in.weight.numel() + layer.attention_out.weight.numel() +
             layer.feed_forward_in.weight.numel() + layer.feed_forward_out.weight.numel();
  }
  return count * lt::size_of(weights.tokens.dtype());
}

/// The greedy decode step at one position.
class Step {
 public:
  Step(const generate::Weights& weights, std::int64_t capacity, std::int64_t position)
      : decoder_(weights, {}, capacity),
        cache_(decoder_.make_cache()),
        position_(position),
        dtype_(weights.tokens.dtype()),
        bytes_(streamed_bytes(weights)) {}

  void run() {
    cache_.length = position_;
    token_ = decoder_.step(token_, cache_).token;
  }
  void take_turn() {
    timings_.take_turn([&] { run(); });
  }

  double seconds() const { return timings_.median(); }
  double bytes_per_second() const { return static_cast<double>(bytes_) / seconds(); }

  void print() const {
    std::printf("%7s %9jd %9jd %8.2f %12.1f\n", dtype_ == lt::f32 ? "f32" : "bf16",
                std::intmax_t{decoder_.capacity()}, std::intmax_t{position_}, seconds() * 1e3,
                bytes_per_second() / 1e9);
  }

  void print_profile() {
    lt::Profiler profiler;
    for (int i = 0; i < rounds; ++i) run();
    profiler.stop();
    std::cout << '\n'
              << rounds << " steps with " << dtype_ << " weights at position " << position_ << '\n'
              << profiler.table();
  }

 private:
  generate::Decoder decoder_;
  generate::Cache cache_;
  std::int64_t position_;
  lt::DType dtype_;
  std::int64_t bytes_;
  std::int64_t token_ = 0;
  Timings timings_;
};

void measure(bool profile) {
  lt::set_num_threads(threads);
  const generate::Weights full = generate::load_weights(generate::default_model_folder(), lt::f32);
  const generate::Weights half = generate::load_weights(generate::default_model_folder(), lt::bf16);
  const std::int64_t capacity = full.config.positions;

  Bandwidth bandwidth(streamed_bytes(full));
  Step with_f32(full, capacity, early_position);
  Step with_bf16(half, capacity, early_position);
  Step small(full, small_capacity, early_position);
  Step late(full, capacity, capacity - 1);
  const std::array steps{&with_f32, &with_bf16, &small, &late};
  for (int round = 0; round < rounds; ++round) {
    bandwidth.take_turn();
    for (Step* step : steps) step->take_turn();
  }

  std::printf("weights  capacity  position  step ms  weight GB/s\n");
  for (const Step* step : steps) step->print();
  std::printf("\nread bandwidth on %d threads   %.1f GB/s\n", threads,
              bandwidth.bytes_per_second() / 1e9);
  std::printf("f32 weights' share of it      %.1f%% (target 85%%)\n",
              100 * with_f32.bytes_per_second() / bandwidth.bytes_per_second());
  std::printf("speed-up with bf16 weights    %.2fx (target 1.6x)\n",
              with_f32.seconds() / with_bf16.seconds());
  std::printf("large over small capacity     %.2fx\n", with_f32.seconds() / small.seconds());
  if (profile) {
    for (Step* step : {&with_f32, &with_bf16, &late}) step->print_profile();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bool profile = argc == 2 && std::string_view(argv[1]) == "--profile";
  if (argc > 1 && !profile) {
    std::cerr << "usage: lt_decode [--profile], after scripts/fetch-model generate\n";
    return 2;
  }
  try {
    measure(profile);
  } catch (const std::exception& error) {
    std::cerr << "lt_decode: " << error.what() << '\n';
    return 1;
  }
}
