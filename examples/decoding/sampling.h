#pragma once

#include <lt/tensor.h>

#include <cstdint>

#include "common/command_line.h"

namespace decoding {

struct Sampling {
  /// Divides the logits. 0 is greedy: always the likeliest token.
  float temperature = 0;
  /// Draws among the fewest likeliest tokens whose probabilities add up to more than this.
  float top_p = 1;
  /// Unless 0, all but so many of the likeliest tokens, and their ties, are left out before that.
  std::int64_t top_k = 0;
};

void add_options(common::CommandLine& line, Sampling& sampling, std::uint64_t& seed);

/// From logits, [vocabulary], to a token, [1].
lt::Tensor sample(const lt::Tensor& logits, const Sampling& sampling);

}  // namespace decoding
