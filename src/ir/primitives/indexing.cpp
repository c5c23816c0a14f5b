#include "ir/primitives/indexing.h"

#include "ir/primitives/rules.h"

namespace lt::ir {

Expr iota(const Dim& count) { return {{prim::iota, {}, {i64, {count}}}, Operands()}; }

Expr spread(const Expr& line, const Shape& shape, std::int64_t axis) {
  Layout layout{shape, std::vector<Dim>(shape.size()), 0};
  layout.strides[axis] = 1;
  return line.viewed(std::move(layout));
}

Expr entries(Op gather, const Expr& x, std::int64_t axis, const Expr& index) {
  Shape shape = x.shape();
  shape[axis] = index.shape()[0];
  return looked_up(gather, x, axis, spread(index, shape, axis));
}

Expr checked(const Expr& index, const Dim& size) {
  return looked_up(prim::gather, iota(size), 0, flat(index)).reshaped(index.shape());
}

Expr narrowed(const Expr& x, std::int64_t axis, const Dim& start, const Dim& length) {
  Layout part = row_major(x.shape());
  part.sizes[axis] = length;
  part.offset = start * part.strides[axis];
  return x.viewed(std::move(part));
}

Expr with_part(const Expr& base, std::int64_t axis, const Dim& start, const Expr& part) {
  const std::vector<Dim> strides = row_major(base.shape()).strides;
  return {{prim::write, Strides{strides, start * strides[axis]}}, {base, part}};
}

Dim run_length(const Shape& positions, const Shape& source) {
  Dim length = 1;
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    if (!same(positions[axis], source[axis])) length = length * source[axis];
  }
  return length;
}

namespace {

TensorType gather_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 2 && operands[1]->dtype == i64, "a gather needs an i64 index");
  const std::int64_t axis = operation.as<AlongAxis>().axis;
  Shape shape = operands[0]->shape;
  const Shape& index = operands[1]->shape;
  ensure(shape.size() == index.size() && axis < std::ssize(shape),
         "a gather's operands differ in rank");
  shape[axis] = index[axis];
  ensure(same(shape, index), "a gather's operands differ in shape");
  return {operands[0]->dtype, std::move(shape)};
}

TensorType scatter_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 3 && operands[0]->dtype == operands[2]->dtype &&
             operands[1]->dtype == i64 && operands[1]->shape.size() == operands[2]->shape.size(),
         "a scatter needs i64 positions of its source's rank");
  bool in_run = false;
  for (std::size_t axis = 0; axis < operands[1]->shape.size(); ++axis) {
    const Dim& size = operands[1]->shape[axis];
    in_run = in_run || !same(size, operands[2]->shape[axis]);
    ensure(!in_run || size.max() <= 1, "a scatter needs a position for each run of its source");
  }
  return *operands[0];
}

/// A position for each element of the source, from those of its runs.
Expr element_positions(const Expr& x, const Expr& starts, const Shape& source) {
  const Dim length = run_length(starts.shape(), source);
  const Shape runs = {product(starts.shape()), length};
  const Expr positions = spread(flat(starts), runs, 0) + coordinate(runs, 1);
  // After a check that has failed, a run starts at 0, and need not fit from there.
  const Expr last = positions.like(product(x.shape()) - 1);
  return apply(prim::min, positions, last).viewed(row_major(source));
}

/// For a device that takes no runs, or would round a sum of a half type after each term.
std::optional<Expr> define_scatter(const Operation& operation, Operands in) {
  const Combine combine = operation.as<Scatter>().combine;
  if (!same(in[1].shape(), in[2].shape()))
    return scattered(in[0], element_positions(in[0], in[1], in[2].shape()), in[2], combine);
  if (!accumulates_wider(in[0].dtype(), combine)) return std::nullopt;
  return scattered(in[0].to(f32), in[1], in[2].to(f32), combine).to(in[0].dtype());
}

}  // namespace
}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive gather{
    .name = "gather", .kind = OpKind::gather, .shape_rule = gather_rule, .may_fail = always};
constexpr Primitive unchecked_gather{"unchecked_gather", OpKind::gather, gather_rule};
constexpr Primitive reverse{"reverse", OpKind::gather, uniform<1, is_any>};

// Whole buffers keep its other operands apart from what it changes.
constexpr Primitive scatter{.name = "scatter",
                            .kind = OpKind::large,
                            .shape_rule = scatter_rule,
                            .definition = define_scatter,
                            .operand_layout = OperandLayout::whole,
                            .edits_operand = true};

}  // namespace lt::prim
