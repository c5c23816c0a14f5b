// Serves the same requests of random sizes through `filter`, whatever bound it is compiled for.
// bench/bound-check compares two runs.

#include <lt/lt.h>

#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <random>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "workloads.h"

namespace {

constexpr int requests = 1000;
constexpr std::int64_t most_rows = 8192;

/// A copy of the first values, as a server would make of a request.
lt::Tensor leading(const std::vector<float>& values, std::size_t count, const lt::Shape& shape) {
  return lt::from_bytes(std::as_bytes(std::span(values).first(count)), lt::f32, shape);
}

/// bench/bound-check counts the instructions under this name.
[[gnu::noinline]] void serve_request(const bench::Call& call) { call(); }

void serve_requests(std::int64_t bound) {
  constexpr std::int64_t width = bench::filter_width;
  bench::Data data;
  const lt::Function filter = bench::compile_filter(data, lt::Dim::up_to(bound, "rows"));
  const auto x = data.normal("x", {most_rows, width}).to_vector<float>();
  const auto score = data.uniform("score", {most_rows}).to_vector<float>();

  std::mt19937 generator;
  std::uniform_int_distribution<std::int64_t> sizes(0, most_rows);
  for (int i = 0; i < requests; ++i) {
    const std::int64_t rows = sizes(generator);
    serve_request(
        {filter, {leading(x, rows * width, {rows, width}), leading(score, rows, {rows})}});
  }
}

/// Not from getrusage, whose peak includes that of the program which started this one.
std::int64_t peak_resident_kib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word) {
    if (std::int64_t kib = 0; word == "VmHWM:" && status >> kib) return kib;
  }
  throw std::runtime_error("/proc/self/status does not give the peak resident memory");
}

}  // namespace

int main(int argc, char** argv) {
  std::int64_t bound = 0;
  if (argc != 2 || !(std::istringstream(argv[1]) >> bound) || bound < most_rows) {
    std::cerr << "usage: lt_bound BOUND, of at least " << most_rows << " rows\n";
    return 2;
  }
  try {
    lt::set_num_threads(1);
    serve_requests(bound);
    std::cout << "compiles " << lt::metrics().compiles << '\n'
              << "resident_kib " << peak_resident_kib() << '\n';
  } catch (const std::exception& error) {
    std::cerr << "lt_bound: " << error.what() << '\n';
    return 1;
  }
}
