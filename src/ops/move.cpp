#include <lt/ops/move.h>

#include "ops/arguments.h"

namespace lt {

using ops::Call;
using ops::describe;
using ops::Expr;
using ops::fail;

namespace {

Expr indices_of(const Tensor& index) {
  const Expr values = Expr::of(index);
  if (values.dtype() != i64 && values.dtype() != i32)
    fail(ErrorKind::type, "the index must be i64 or i32, but got " + describe(index));
  return values.to(i64);
}

Expr at_least_1d(const Expr& x) { return x.rank() == 0 ? x.reshaped({1}) : x; }

Expr gathered(const Expr& x, std::int64_t axis, const Expr& index) {
  return {{.op = ops::Op::gather, .option = axis}, {x, index}};
}

}  // namespace

Tensor clone(const Input& x) {
  const Call call("clone", x);
  return Expr::of(x).tensor();
}

Tensor gather(const Input& x, Axis dim, const Tensor& index) {
  const Call call("gather", x);
  const Expr source = at_least_1d(Expr::of(x));
  const Expr positions = at_least_1d(indices_of(index));
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  const auto got = [&] { return describe(x) + " and " + describe(index); };
  ops::require({ops::Relation::equal, source.rank(), positions.rank(),
                "the tensor and the index must have one rank"},
               got);
  ir::Layout corner = ir::row_major(source.shape());
  for (std::int64_t i = 0; i < source.rank(); ++i) {
    if (i == axis) continue;
    ops::require({ops::Relation::at_most, positions.shape()[i], corner.sizes[i],
                  "the index must not be larger than the tensor in the other dimensions"},
                 got);
    corner.sizes[i] = positions.shape()[i];
  }
  return gathered(source.viewed(std::move(corner)), axis, positions)
      .reshaped(index.shape())
      .tensor();
}

Tensor index_select(const Input& x, Axis dim, const Tensor& index) {
  const Call call("index_select", x);
  const Expr source = at_least_1d(Expr::of(x));
  const Expr positions = at_least_1d(indices_of(index));
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  if (positions.rank() != 1)
    fail(ErrorKind::shape, "the index must have at most one dimension, but got " + describe(index));
  ir::Layout spread{source.shape(), std::vector<Dim>(source.rank()), 0};
  spread.sizes[axis] = positions.shape()[0];
  spread.strides[axis] = 1;
  const Expr result = gathered(source, axis, positions.viewed(std::move(spread)));
  if (x.rank() > 0) return result.tensor();
  ops::require({ops::Relation::equal, positions.shape()[0], 1, "a 0-d tensor takes one index"},
               [&] { return describe(index); });
  return result.reshaped({}).tensor();
}

Tensor embedding(const Input& weight, const Tensor& indices) {
  const Call call("embedding", weight);
  const Expr table = Expr::of(weight);
  if (table.rank() != 2)
    fail(ErrorKind::shape, "the weight must have two dimensions, but got " + describe(weight));
  const Expr positions = indices_of(indices);
  const Dim& width = table.shape()[1];
  Shape shape = positions.shape();
  shape.push_back(width);
  return gathered(table, 0, positions.viewed({{ir::product(positions.shape()), width}, {1, 0}, 0}))
      .reshaped(shape)
      .tensor();
}

}  // namespace lt
