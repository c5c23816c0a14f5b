// How close GPT-2's decode step comes to the speed at which this machine can read its weights.
// Everything takes turns, so that a change in the machine's load reaches all figures alike.

#include <lt/lt.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <iostream>
#include <string_view>

#include "bandwidth.h"
#include "gpt2.h"
#include "options.h"
#include "timings.h"
#include "weights.h"

namespace {

constexpr int threads = 2;
constexpr int rounds = 10;
constexpr std::int64_t small_capacity = 64;
constexpr std::int64_t early_position = 32;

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
      : decoder_(generate::gpt2(weights, capacity)),
        cache_(decoder_.make_cache()),
        position_(position),
        dtype_(weights.tokens.dtype()),
        bytes_(streamed_bytes(weights)) {}

  void run() {
    cache_.length = position_;
    token_ = decoder_.append({token_}, cache_).token;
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
  decoding::Decoder decoder_;
  decoding::Cache cache_;
  std::int64_t position_;
  lt::DType dtype_;
  std::int64_t bytes_;
  std::int64_t token_ = 0;
  bench::Timings timings_;
};

void measure(bool profile) {
  lt::set_num_threads(threads);
  const generate::Weights full = generate::load_weights(generate::default_model_folder(), lt::f32);
  const generate::Weights half = generate::load_weights(generate::default_model_folder(), lt::bf16);
  const std::int64_t capacity = full.config.positions;

  bench::Bandwidth bandwidth(streamed_bytes(full), threads);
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
