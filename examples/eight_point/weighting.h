#pragma once

#include <lt/compile.h>
#include <lt/optim.h>

#include <cstdint>
#include <vector>

#include "scene.h"

namespace eight_point {

/// Learns to weigh matches, where nobody says which are outliers. A small network turns each
/// match's residual under one estimate, and how far its movement is from the mean, into its weight
/// for the next. The loss is the error of the estimates themselves, so its gradient passes through
/// their SVDs.
class Weighting {
 public:
  /// For scenes with this many matches for each pair. At first all get the same weight.
  explicit Weighting(std::int64_t matches);

  /// One step. It ignores the scenes' own weights, as `estimate` does.
  void learn_from(const Scenes& scenes) const;
  /// `f32[pairs, 3, 3]`.
  lt::Tensor estimate(const Scenes& scenes) const;

 private:
  std::vector<lt::Tensor> parameters_, state_;
  lt::Function step_, estimate_;
};

}  // namespace eight_point
