#pragma once

// The checks and conventions that the operators with indices share.

#include "ir/primitives/indexing.h"
#include "ops/arguments.h"

namespace lt::ops {

/// An index tensor as i64. Throws for any type but i64 and i32.
Expr indices_of(const Tensor& index);
inline Expr at_least_1d(const Expr& x) { return x.rank() == 0 ? x.reshaped({1}) : x; }

/// PyTorch's `gather` and `index_select` on a value with the shape of the tensor `x`.
Expr gather_from(const Expr& values, const Tensor& x, Axis dim, const Tensor& index);
Expr select_from(const Expr& values, const Tensor& x, Axis dim, const Tensor& index);

/// `length` positions from the 0-d tensor `start` on.
Expr range_from(const Tensor& start, const Dim& length);

/// A tensor of one entry per channel, at the shape [batch, channels, ...].
Expr per_channel(const Tensor& tensor, DType type, const Shape& shape);

}  // namespace lt::ops
