#include "ops/indexing.h"

namespace lt::ops {

Expr indices_of(const Tensor& index) {
  const Expr values = Expr::of(index);
  if (values.dtype() != i64 && values.dtype() != i32)
    fail(ErrorKind::type, "the index must be i64 or i32, but got " + describe(index));
  return values.to(i64);
}

Expr iota(const Dim& count) { return {{Op::iota, {i64, {count}}}, {}}; }

Expr spread(const Expr& line, const Shape& shape, std::int64_t axis) {
  ir::Layout layout{shape, std::vector<Dim>(shape.size()), 0};
  layout.strides[axis] = 1;
  return line.viewed(std::move(layout));
}

Expr entries(Op op, const Expr& x, std::int64_t axis, const Expr& index) {
  Shape shape = x.shape();
  shape[axis] = index.shape()[0];
  return looked_up(op, x, axis, spread(index, shape, axis));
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
  return looked_up(Op::gather, source.viewed(std::move(corner)), axis, positions)
      .reshaped(index.shape());
}

Expr select_from(const Expr& values, const Tensor& x, Axis dim, const Tensor& index) {
  const Expr positions = at_least_1d(indices_of(index));
  if (positions.rank() != 1)
    fail(ErrorKind::shape, "the index must have at most one dimension, but got " + describe(index));
  const Expr result = entries(Op::gather, at_least_1d(values), axis_of(dim, x.rank()), positions);
  if (x.rank() == 0)
    require({Relation::equal, positions.shape()[0], 1, "a 0-d tensor takes one index"},
            [&] { return describe(index); });
  return result.reshaped(x.rank() == 0 ? Shape() : result.shape());
}

Expr range_from(const Tensor& start, const Dim& length) {
  if (start.rank() != 0)
    fail(ErrorKind::shape, "the start must be a 0-d tensor, but got " + describe(start));
  runtime::check_limits(i64, {length});
  return indices_of(start).broadcast({length}) + iota(length);
}

Expr per_channel(const Tensor& tensor, DType type, const Shape& shape) {
  constexpr std::string_view kEach = "there must be one entry for each channel";
  const auto got = [&] { return describe(tensor) + " for " + to_string(shape); };
  require({Relation::equal, tensor.rank(), 1, kEach}, got);
  require({Relation::equal, tensor.dim(0), shape[1], kEach}, got);
  return spread(Expr::of(tensor).to(type), shape, 1);
}

Expr checked(const Expr& index, const Dim& size) {
  return looked_up(Op::gather, iota(size), 0, flat(index)).reshaped(index.shape());
}

bool is_better_written(const Shape& shape, std::int64_t axis) {
  constexpr std::int64_t kLarge = 1 << 14;
  return ir::same(ir::product(std::span(shape).subspan(axis + 1)), 1) && shape[axis].max() >= 8 &&
         ir::product(shape).max() >= kLarge;
}

Expr with_part(const Expr& base, std::int64_t axis, const Dim& start, const Expr& part) {
  const std::vector<Dim> strides = ir::row_major(base.shape()).strides;
  return {{Op::write, {}, strides, start * strides[axis]}, {base, part}};
}

Expr padded(const Expr& x, std::int64_t axis, const Dim& before, const Dim& length,
            const Scalar& value) {
  const Dim& size = x.shape()[axis];
  if (ir::provably_le(before, 0) && ir::provably_le(length - before, size)) {
    ir::Layout part = ir::row_major(x.shape());
    part.sizes[axis] = length;
    part.offset = -before * part.strides[axis];
    return x.viewed(std::move(part));
  }
  Shape shape = x.shape();
  shape[axis] = length;
  if (is_better_written(shape, axis) && ir::provably_le(0, before) &&
      ir::provably_le(before + size, length))
    return with_part(Expr::argument(value, x.dtype(), shape), axis, before, x);
  const Expr position = iota(length);
  const Expr first = Expr::argument(before, i64, {length});
  const Expr inside =
      (first <= position) & (position < Expr::argument(before + size, i64, {length}));
  const Expr moved = entries(Op::pick, x, axis, position - first);
  return select(spread(inside, moved.shape(), axis), moved,
                Expr::argument(value, x.dtype(), moved.shape()));
}

}  // namespace lt::ops
