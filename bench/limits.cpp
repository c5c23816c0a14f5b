// This machine's FMA peak and read bandwidth. Each is the best of its samples, so that a disturbed
// sample cannot bring a row closer to its limit.

#include <lt/runtime.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <iostream>
#include <sstream>

#include "bandwidth.h"
#include "timings.h"

namespace {

// The chains must outnumber the FMAs that can be in flight, and still fit in the registers.
#ifdef __AVX512F__
constexpr int lanes = 16;
constexpr int chains = 24;
#elif defined(__AVX__)
constexpr int lanes = 8;
constexpr int chains = 12;
#elif defined(__aarch64__)
constexpr int lanes = 4;
constexpr int chains = 24;
#else
constexpr int lanes = 4;
constexpr int chains = 12;
#endif
constexpr int steps = 2'000'000;
constexpr int rounds = 2;

float multiply_and_add(float seed) {
  using Vector [[gnu::vector_size(lanes * sizeof(float))]] = float;
  Vector values[chains];  // NOLINT(modernize-avoid-c-arrays)
  for (int i = 0; i < chains; ++i) values[i] = Vector{} + (seed + static_cast<float>(i));
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (Vector& value : values) value = value * 0.999F + 1;
  }
  float sum = 0;
  for (const Vector& value : values) {
    for (int lane = 0; lane < lanes; ++lane) sum += value[lane];
  }
  return sum;
}

void measure(int threads, std::int64_t bytes) {
  lt::set_num_threads(1);  // No worker of lt's may compete with these threads.
  bench::Bandwidth bandwidth(bytes, threads);
  bench::Timings arithmetic;
  std::atomic<float> seed = 0;  // Keeps the arithmetic from being optimised away.
  for (int round = 0; round < rounds; ++round) {
    bandwidth.take_turn();
    arithmetic.take_turn(
        [&] { bench::on_threads(threads, [&](int) { seed = multiply_and_add(seed); }); });
  }
  const double flops = 2.0 * lanes * chains * steps * threads;
  std::cout << R"({"flops_per_second": )" << flops / arithmetic.best()
            << R"(, "bytes_per_second": )" << bandwidth.bytes_per_second(&bench::Timings::best)
            << "}\n";
}

}  // namespace

int main(int argc, char** argv) {
  int threads = 0;
  std::int64_t bytes = 0;
  if (argc != 3 || !(std::istringstream(argv[1]) >> threads) ||
      !(std::istringstream(argv[2]) >> bytes) || threads < 1 || bytes < 4096 * threads) {
    std::cerr << "usage: lt_limits THREADS BYTES, with at least 4096 bytes for each thread\n";
    return 2;
  }
  try {
    measure(threads, bytes);
  } catch (const std::exception& error) {
    std::cerr << "lt_limits: " << error.what() << '\n';
    return 1;
  }
}
