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
             same(*operands[1], {i64, operands[2]->shape}),
         "a scatter needs an i64 position for each element of its source");
  return *operands[0];
}

/// For a device that would round a sum of a half type after each term.
std::optional<Expr> scatter_in_f32(const Operation& operation, Operands in) {
  const Combine combine = operation.as<Scatter>().combine;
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
                            .definition = scatter_in_f32,
                            .operand_layout = OperandLayout::whole,
                            .edits_operand = true};

}  // namespace lt::prim
