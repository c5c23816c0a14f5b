#include "ops/indexing/indexing.h"

namespace lt::ops {

Expr indices_of(const Tensor& index) {
  const Expr values = expr_of(index);
  if (values.dtype() != i64 && values.dtype() != i32)
    fail(ErrorKind::type, "the index must be i64 or i32, but got " + describe(index));
  return values.to(i64);
}

Expr gather_from(const Expr& values, const Tensor& x, Axis dim, const Tensor& index) {
  const Expr source = at_least_1d(values);
  const Expr positions = at_least_1d(indices_of(index));
  const std::int64_t axis = axis_of(dim, x.rank());
  if (ir::same(ir::product(index.shape()), 0))
    return Expr::literal(0, values.dtype(), index.shape());
  const auto got = [&] { return describe(x) + " and " + describe(index); };
  require({Relation::equal, source.rank(), positions.rank(),
           "the tensor and the index must have one rank"},
          got);
  ir::Layout corner = ir::row_major(source.shape());
  for (std::int64_t i = 0; i < source.rank(); ++i) {
    if (i == axis) continue;
    require({Relation::at_most, positions.shape()[i], corner.sizes[i],
             "the index must not be larger than the tensor in the other dimensions"},
            got);
    corner.sizes[i] = positions.shape()[i];
  }
  return looked_up(prim::gather, source.viewed(std::move(corner)), axis, positions)
      .reshaped(index.shape());
}

Expr select_from(const Expr& values, const Tensor& x, Axis dim, const Tensor& index) {
  const Expr positions = at_least_1d(indices_of(index));
  if (positions.rank() != 1)
    fail(ErrorKind::shape, "the index must have at most one dimension, but got " + describe(index));
  const Expr result = entries(prim::gather, at_least_1d(values), axis_of(dim, x.rank()), positions);
  if (x.rank() == 0)
    require({Relation::equal, positions.shape()[0], 1, "a 0-d tensor takes one index"},
            [&] { return describe(index); });
  return result.reshaped(x.rank() == 0 ? Shape() : result.shape());
}

Expr range_from(const Tensor& start, const Dim& length) {
  if (start.rank() != 0)
    fail(ErrorKind::shape, "the start must be a 0-d tensor, but got " + describe(start));
  record::check_limits(i64, {length});
  return indices_of(start).broadcast({length}) + ir::iota(length);
}

Expr per_channel(const Tensor& tensor, DType type, const Shape& shape) {
  constexpr std::string_view kEach = "there must be one entry for each channel";
  const auto got = [&] { return describe(tensor) + " for " + to_string(shape); };
  require({Relation::equal, tensor.rank(), 1, kEach}, got);
  require({Relation::equal, tensor.dim(0), shape[1], kEach}, got);
  return spread(expr_of(tensor).to(type), shape, 1);
}

}  // namespace lt::ops
