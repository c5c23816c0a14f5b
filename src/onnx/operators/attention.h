#pragma once

// What the standard's attention shares with ONNX Runtime's. Operands are [batch, heads, tokens,
// width].

#include "onnx/call.h"

namespace lt::onnx {

/// The keys or the values, with a head for each of the query's.
Tensor for_each_head(const Tensor& x, const Tensor& query);

/// Turns the first pairs of each head by angles that are [batch, tokens, pairs]. A pair is two
/// neighbours if it `is_interleaved`, and else has an element in each half of what is turned.
Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool is_interleaved);

}  // namespace lt::onnx
