// Operators that read where a tensor of indices says.

#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/move.h>
#include <lt/ops/sort.h>

#include "base/integer.h"
#include "ops/data_sizes.h"
#include "ops/indexing/indexing.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;

Tensor gather(const Input& x, Axis dim, const Tensor& index) {
  const OpScope scope("gather", x);
  return to_tensor(ops::gather_from(expr_of(x), x, dim, index));
}

Tensor index_select(const Input& x, Axis dim, const Tensor& index) {
  const OpScope scope("index_select", x);
  return to_tensor(ops::select_from(expr_of(x), x, dim, index));
}

Tensor embedding(const Input& weight, const Tensor& indices) {
  const OpScope scope("embedding", weight);
  const Expr table = expr_of(weight);
  if (table.rank() != 2)
    fail(ErrorKind::shape, "the weight must have two dimensions, but got " + describe(weight));
  const Expr positions = ops::indices_of(indices);
  Shape shape = positions.shape();
  shape.push_back(table.shape()[1]);
  return to_tensor(entries(prim::gather, table, 0, flat(positions)).reshaped(shape));
}

Tensor one_hot(const Input& x, const Dim& num_classes, const std::optional<Dim>& bound) {
  const OpScope scope("one_hot", x);
  if (x.dtype() != i64) fail(ErrorKind::type, "the classes must be i64, but got " + describe(x));
  if (ir::same(num_classes, -1)) {
    // A negative class is named by the check of the classes.
    return one_hot(x, ops::measured(expr_of(clamp(x.amax(), 0, kHighest - 1) + 1), 1, bound));
  }
  ops::require({ops::Relation::at_most, 1, num_classes, "the number of classes must be positive",
                ErrorKind::value},
               [&] { return to_string(num_classes); });
  Shape shape = x.shape();
  shape.push_back(1);
  const Expr classes = checked(expr_of(x), num_classes).reshaped(shape);
  shape.back() = num_classes;
  return to_tensor(classes.broadcast(shape) == ir::coordinate(shape, x.rank()), i64);
}

Tensor dynamic_slice(const Input& x, Axis dim, const Tensor& start, const Dim& length) {
  const OpScope scope("dynamic_slice", x);
  return to_tensor(entries(prim::gather, expr_of(x), ops::existing_axis(dim, x),
                           ops::range_from(start, length)));
}

Tensor take_along_dim(const Input& x, const Tensor& indices, std::optional<Axis> dim) {
  const OpScope scope("take_along_dim", x);
  if (!dim) return take_along_dim(x.flatten(), indices.flatten(), 0);
  if (x.rank() != indices.rank())
    fail(ErrorKind::shape, "the tensor and the indices must have one rank, but got " + describe(x) +
                               " and " + describe(indices));
  const std::int64_t axis = ops::existing_axis(*dim, x);
  const auto with_size = [&](Shape shape, const Dim& size) {
    shape[axis] = size;
    return shape;
  };
  const Shape others = ops::broadcast_shape(with_size(x.shape(), 1), with_size(indices.shape(), 1));
  const Tensor from_start = where(indices < 0, indices + x.dim(axis), indices);
  return gather(x.expand(with_size(others, x.dim(axis))), axis,
                from_start.expand(with_size(others, indices.dim(axis))));
}

Tensor embedding_bag(const Input& weight, const Tensor& indices,
                     const std::optional<Tensor>& offsets, Reduce mode,
                     const std::optional<Tensor>& per_sample_weights) {
  const OpScope scope("embedding_bag", weight);
  ops::require_real(weight);
  if (indices.rank() != (offsets ? 1 : 2) || (offsets && offsets->rank() != 1))
    fail(ErrorKind::shape,
         "the indices must have two dimensions, or one and offsets, but got " + describe(indices));
  Tensor rows = embedding(weight, indices).to(arithmetic_type(weight.dtype()));
  if (per_sample_weights) {
    if (mode != Reduce::sum) fail(ErrorKind::argument, "only a sum takes per_sample_weights");
    ops::require_same_type(weight, *per_sample_weights);
    rows = rows * per_sample_weights->expand(indices.shape()).unsqueeze(-1);
  }
  if (!offsets && indices.dim(1).min() > 0) {
    if (mode == Reduce::sum) return rows.sum(1).to(weight.dtype());
    if (mode == Reduce::mean) return rows.mean(1).to(weight.dtype());
    if (mode == Reduce::amax) return rows.amax(1).to(weight.dtype());
  }
  const Tensor starts =
      offsets ? to_tensor(ops::indices_of(*offsets)) : arange(indices.dim(0)) * indices.dim(1);
  rows = rows.flatten(0, -2);
  const Tensor bags = searchsorted(starts, arange(rows.dim(0)), /*right=*/true) - 1;
  return scatter_reduce(zeros({starts.dim(0), rows.dim(1)}, rows.dtype()), 0,
                        bags.unsqueeze(1).expand(rows.shape()), rows, mode, /*include_self=*/false)
      .to(weight.dtype());
}

}  // namespace lt
