#include <lt/lt.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <vector>

#include "essential.h"
#include "scene.h"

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

}  // namespace

int main() try {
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
