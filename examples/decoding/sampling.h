#pragma once

#include <lt/tensor.h>

namespace generate {

struct Sampling {
  /// Divides the logits. 0 is greedy: always the likeliest token.
  float temperature = 0;
  /// Draws among the fewest likeliest tokens whose probabilities add up to more than this.
  float top_p = 1;
};

/// From logits, [vocabulary], to a token, [1].
lt::Tensor sample(const lt::Tensor& logits, const Sampling& sampling);

}  // namespace generate
