// How memory and compile time grow with long loops and large graphs.

#include <lt/lt.h>
#include <sys/resource.h>

#include <cstdio>
#include <exception>
#include <optional>
#include <vector>

#include "timings.h"

namespace {

using lt::Tensor;

void run_lazy_loop() {
  constexpr int kSteps = 1'000'000;
  Tensor x = lt::zeros({256});
  for (int i = 0; i < kSteps; ++i) x = x + 1;
  const auto count = x[0].item<float>();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("A lazy loop with no eval has counted to %.0f in at most %ld MB.\n\n", count,
              usage.ru_maxrss * 1024 / 1'000'000);
}

struct Pattern {
  const char* name;
  int nodes_per_step;  ///< As recorded.
  Tensor (*step)(const Tensor& x, int i, std::vector<Tensor>& results);
};

double seconds_to_compile(const Pattern& pattern, int nodes) {
  const auto body = [&](Tensor x) {
    std::vector<Tensor> results;
    x = x.clone();
    for (int i = 0; i < nodes / pattern.nodes_per_step; ++i) x = pattern.step(x, i, results);
    results.push_back(x);
    return results;
  };
  std::optional<lt::Function> function;  // Its destruction is not timed.
  return bench::seconds_of([&] { function = lt::compile(body, {{lt::f32, {8, 8}}}); });
}

void time_compiles() {
  using Results = std::vector<Tensor>;
  const std::vector<Pattern> patterns = {
      {"a chain", 2, [](const Tensor& x, int, Results&) { return x + 1; }},
      {"products", 3, [](const Tensor& x, int, Results&) { return lt::matmul(x, x) * 2; }},
      {"softmaxes", 7, [](const Tensor& x, int, Results&) { return lt::softmax(x, 1); }},
      {"writes", 4, [](const Tensor& x, int i, Results&) { return x[i % 8].add_(1), x; }},
      {"results", 2, [](const Tensor& x, int i, Results& all) { return all.push_back(x * i), x; }},
  };
  std::printf("%-10s %12s %12s %12s  (microseconds for each node)\n", "Nodes", "1,000", "10,000",
              "100,000");
  for (const Pattern& pattern : patterns) {
    std::printf("%-10s", pattern.name);
    for (const int nodes : {1000, 10'000, 100'000})
      std::printf(" %12.1f", seconds_to_compile(pattern, nodes) * 1e6 / nodes);
    std::printf("\n");
    std::fflush(stdout);
  }
}

}  // namespace

int main() {
  try {
    run_lazy_loop();
    time_compiles();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lt_scale: %s\n", error.what());
    return 1;
  }
}
