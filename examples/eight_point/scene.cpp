#include "scene.h"

#include <lt/ops/create.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>

namespace eight_point {
namespace {

using Vector = std::array<double, 3>;

class Random {
 public:
  explicit Random(std::uint32_t seed) : generator_(seed) {}

  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(generator_);
  }
  double normal() { return normal_(generator_); }
  Vector direction() {
    const Vector v = {normal(), normal(), normal()};
    const double length = std::hypot(v[0], v[1], v[2]);
    return {v[0] / length, v[1] / length, v[2] / length};
  }
  /// A point at the depth 1, in a field of view of 53 degrees.
  Vector ray() { return {uniform(-0.5, 0.5), uniform(-0.5, 0.5), 1}; }

 private:
  std::mt19937 generator_;
  std::normal_distribution<double> normal_;
};

/// `[v]x`, which multiplies as the cross product with `v` does.
Matrix cross_matrix(const Vector& v) { return {0, -v[2], v[1], v[2], 0, -v[0], -v[1], v[0], 0}; }

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result{};
  for (int i = 0; i < 9; ++i) {
    for (int k = 0; k < 3; ++k) result[i] += a[i / 3 * 3 + k] * b[3 * k + i % 3];
  }
  return result;
}

/// Rodrigues' formula.
Matrix rotation_about(const Vector& axis, double angle) {
  const Matrix cross = cross_matrix(axis);
  const Matrix twice = product(cross, cross);
  Matrix result = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  for (int i = 0; i < 9; ++i)
    result[i] += std::sin(angle) * cross[i] + (1 - std::cos(angle)) * twice[i];
  return result;
}

struct Motion {
  explicit Motion(Random& random) : translation(random.direction()) {
    const Vector axis = random.direction();
    rotation = rotation_about(axis, random.uniform(0, 0.3));
  }

  /// Where the point at this depth on the first camera's ray is for the second.
  Vector apply(const Vector& ray, double depth) const {
    Vector moved = translation;
    for (int i = 0; i < 9; ++i) moved[i / 3] += rotation[i] * ray[i % 3] * depth;
    return moved;
  }

  Vector translation;
  Matrix rotation{};
};

}  // namespace

Scenes synthetic_scenes(const std::vector<std::int64_t>& counts, std::uint32_t seed,
                        const Flaws& flaws) {
  Random random(seed);
  const auto observe = [&](const Vector& point, std::vector<float>& image) {
    for (int axis = 0; axis < 2; ++axis)
      image.push_back(static_cast<float>(point[axis] / point[2] + flaws.noise * random.normal()));
  };

  std::vector<Matrix> essentials;
  std::vector<float> first;
  std::vector<float> second;
  std::vector<float> weights;
  for (const std::int64_t count : counts) {
    const Motion motion(random);
    essentials.push_back(product(cross_matrix(motion.translation), motion.rotation));
    for (std::int64_t i = 0; i < count; ++i) {
      const bool outlier = static_cast<double>(i + 1) <= flaws.outlier_share * count;
      const Vector ray = random.ray();
      observe(ray, first);
      observe(outlier ? random.ray() : motion.apply(ray, random.uniform(3, 9)), second);
      weights.push_back(
          static_cast<float>(outlier ? flaws.outlier_weight : random.uniform(0.5, 1)));
    }
  }
  const lt::Shape points = {weights.size(), 2};
  return {{lt::tensor(first, points), lt::tensor(second, points), lt::tensor(weights),
           lt::tensor(counts)},
          essentials};
}

std::vector<double> errors(const lt::Tensor& estimates, const Scenes& scenes) {
  const std::vector<float> entries = estimates.to_vector<float>();
  std::vector<double> result;
  result.reserve(scenes.essentials.size());
  for (const Matrix& truth : scenes.essentials) {
    const auto distance = [&](double sign) {
      double squares = 0;
      for (std::size_t i = 0; i < 9; ++i)
        squares += std::pow(entries.at(9 * result.size() + i) - sign * truth[i], 2);
      return std::sqrt(squares / 2);  // The squares of the true singular values add up to 2.
    };
    result.push_back(std::min(distance(1), distance(-1)));
  }
  return result;
}

}  // namespace eight_point
