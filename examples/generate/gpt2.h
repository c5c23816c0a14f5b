#pragma once

#include <lt/tensor.h>

#include <span>

#include "weights.h"

namespace generate {

/// From the `ids` at the positions from `start` on, to the logits of the token after them.
///
/// `cache` has the keys and then the values of each layer in turn, all [heads, capacity, width of a
/// head]. Those before `start` are read, and those of `ids` are written.
lt::Tensor gpt2(const Weights& weights, const lt::Tensor& ids, const lt::Dim& start,
                std::span<const lt::Tensor> cache);

}  // namespace generate
