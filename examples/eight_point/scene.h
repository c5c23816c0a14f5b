#pragma once

#include <lt/tensor.h>

#include <array>
#include <cstdint>
#include <vector>

namespace eight_point {

/// 3 by 3, row-major.
using Matrix = std::array<double, 9>;

/// The defaults are half a pixel at a focal length of 1,000, and a matcher that doubts its errors.
struct Flaws {
  double noise = 5e-4;           ///< The standard deviation of each coordinate.
  double outlier_share = 0.2;    ///< Of the matches, whose second point is then anywhere.
  double outlier_weight = 1e-5;  ///< The others have from 0.5 to 1.
};

struct Scenes {
  /// For the function of `compile_essential_matrices`.
  std::vector<lt::Tensor> arguments;
  /// Each pair's `[t]x R`, where the motion takes a point X to `R X + t`, and t has length 1.
  std::vector<Matrix> essentials;
};

/// Stands in for a feature matcher. For each count, two cameras with a random motion between them
/// see that many points, from 3 to 9 times as far away as the cameras are apart.
Scenes synthetic_scenes(const std::vector<std::int64_t>& counts, std::uint32_t seed,
                        const Flaws& flaws = {});

/// For each pair, the Frobenius distance of its estimate from the true matrix or from its negative,
/// whichever is nearer, over the true one's norm.
std::vector<double> errors(const lt::Tensor& estimates, const Scenes& scenes);

}  // namespace eight_point
