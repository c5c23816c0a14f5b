#include <lt/lt.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string_view>
#include <vector>

#include "essential.h"
#include "scene.h"
#include "weighting.h"

namespace {

constexpr double largest_error = 0.03;

/// Prints each pair's error, and returns whether all are small.
bool estimate(const lt::Function& essential_matrices, const std::vector<std::int64_t>& counts,
              std::uint32_t seed) {
  const eight_point::Scenes scenes = eight_point::synthetic_scenes(counts, seed);
  const std::vector<double> errors =
      eight_point::errors(essential_matrices(scenes.arguments)[0], scenes);

  std::cout << "A batch of " << counts.size() << '\n' << std::fixed << std::setprecision(5);
  bool all_small = true;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const bool small = errors[i] <= largest_error;
    std::cout << std::setw(7) << counts[i] << " matches: error " << errors[i]
              << (small ? "\n" : ", which is too large\n");
    all_small &= small;
  }
  std::cout << '\n';
  return all_small;
}

/// Prints the median error on scenes that it has not learnt from, and returns whether that ends
/// small.
bool learn() {
  constexpr std::int64_t matches = 200;
  const eight_point::Weighting weighting(matches);
  const eight_point::Scenes unseen = eight_point::synthetic_scenes(std::vector(101, matches), 0);
  double median = 0;
  for (std::uint32_t step = 0; step <= 200; ++step) {
    if (step > 0)
      weighting.learn_from(eight_point::synthetic_scenes(std::vector(16, matches), step));
    if (step % 25 != 0) continue;
    std::vector<double> errors = eight_point::errors(weighting.estimate(unseen), unseen);
    std::ranges::sort(errors);
    median = errors[errors.size() / 2];
    std::cout << "After " << std::setw(3) << step << " steps: median error " << std::fixed
              << std::setprecision(5) << median << '\n';
  }
  return median <= largest_error;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "--learn") return learn() ? 0 : 1;
  if (argc > 1) {
    std::cerr << "usage: eight_point [--learn]\n";
    return 2;
  }
  const lt::Function essential_matrices = eight_point::compile_essential_matrices();

  const std::vector<std::vector<std::int64_t>> batches = {
      {120, 60, 800, 250, 75, 2000, 400, 1024}, {5000}, {300, 90, 1500}};
  std::uint32_t seed = 0;
  bool all_small = true;
  for (const auto& counts : batches) all_small &= estimate(essential_matrices, counts, ++seed);
  std::cout << "Compiles for all batches: " << lt::metrics().compiles << '\n';
  return all_small ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
