#pragma once

// Index arithmetic, which the operators that move elements are made of.

#include "ops/arguments.h"

namespace lt::ops {

/// An index tensor as i64. Throws for any type but i64 and i32.
Expr indices_of(const Tensor& index);
inline Expr at_least_1d(const Expr& x) { return x.rank() == 0 ? x.reshaped({1}) : x; }

/// 0, 1, ... below `count`.
Expr iota(const Dim& count);
/// A one-dimensional value laid along one axis of `shape`, and repeated along the others.
Expr spread(const Expr& line, const Shape& shape, std::int64_t axis);
inline Expr coordinate(const Shape& shape, std::int64_t axis) {
  return spread(iota(shape[axis]), shape, axis);
}

/// `op` is `Op::gather`, or `Op::pick` where indices need no check.
inline Expr looked_up(Op op, const Expr& x, std::int64_t axis, const Expr& index) {
  return {{.op = op, .option = axis}, {x, index}};
}
/// The entries along `axis` that the one-dimensional `index` names.
Expr entries(Op op, const Expr& x, std::int64_t axis, const Expr& index);
/// PyTorch's `gather` and `index_select` on a value with the shape of the tensor `x`.
Expr gather_from(const Expr& values, const Tensor& x, Axis dim, const Tensor& index);
Expr select_from(const Expr& values, const Tensor& x, Axis dim, const Tensor& index);

/// `length` positions from the 0-d tensor `start` on.
Expr range_from(const Tensor& start, const Dim& length);

/// A tensor of one entry per channel, at the shape [batch, channels, ...].
Expr per_channel(const Tensor& tensor, DType type, const Shape& shape);

/// `index` itself. Evaluating it throws unless it is in [0, size).
Expr checked(const Expr& index, const Dim& size);

/// `length` entries along `axis`, with `x` starting at `before`, and `value` around it.
Expr padded(const Expr& x, std::int64_t axis, const Dim& before, const Dim& length,
            const Scalar& value);

/// Whether a `pick` along this axis would have an index for each lane of a vector, in a tensor so
/// large that writing whole runs to their places is faster.
bool is_better_written(const Shape& shape, std::int64_t axis);
/// A base that parts will cover entirely, which therefore is never filled.
inline Expr blank(DType type, const Shape& shape) {
  return {{.op = Op::fill, .type = {type, shape}, .option = 1}, {}};
}
/// `base`, with `part` in it from `start` on along the axis.
Expr with_part(const Expr& base, std::int64_t axis, const Dim& start, const Expr& part);

}  // namespace lt::ops
