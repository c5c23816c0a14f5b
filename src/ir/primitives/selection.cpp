#include "ir/primitives/selection.h"

#include "ir/primitives/indexing.h"
#include "ir/primitives/rules.h"

namespace lt::prim {

using namespace ir;

namespace {

TensorType count_rule(const Operation& operation, OperandTypes operands) {
  uniform<1, is_flag>(operation, operands);
  return {i64, {}};
}

std::optional<Expr> count_by_sum(const Operation& /*operation*/, Operands in) {
  return flat(in[0]).to(i64).reduced(reduce_sum).reshaped({});
}

TensorType nonzero_rule(const Operation& operation, OperandTypes operands) {
  return {i64,
          {operation.as<Nonzero>().rows, uniform<1, is_flag>(operation, operands).shape.size()}};
}

TensorType histogram_rule(const Operation& operation, OperandTypes operands) {
  uniform<1, is_integer>(operation, operands);
  return {i64, {operation.as<Histogram>().bins}};
}

/// What is out of range is counted in a spare bin.
std::optional<Expr> histogram_by_scatter(const Operation& operation, Operands in) {
  const Dim& bins = operation.as<Histogram>().bins;
  const Expr x = flat(in[0]).to(i64);
  const Expr spare = x.like(bins);
  const Expr positions = ir::select((x.like(0) <= x) & (x < spare), x, spare);
  return scattered(Expr::literal(0, i64, {bins + 1}), positions, x.like(1), Combine::add)
      .viewed(row_major({bins}));
}

TensorType unique_rule(const Operation& operation, OperandTypes operands) {
  return {uniform<1, is_number>(operation, operands).dtype, {}};
}

std::vector<TensorType> unique_results(const Operation& /*operation*/, OperandTypes operands) {
  const TensorType& x = *operands[0];
  const Dim room = product(x.shape);
  return {{i64, {}}, {x.dtype, {room}}, {i64, {room}}, {i64, x.shape}};
}

TensorType suppress_rule(const Operation& operation, OperandTypes operands) {
  const Shape boxes = uniform<1, is_real>(operation, operands).shape;
  ensure(boxes.size() == 2 && same(boxes[1], 4), "a box has four coordinates");
  return {boolean, {boxes[0]}};
}

TensorType search_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 2 && is_number(operands[0]->dtype) && !operands[0]->shape.empty() &&
             !operands[1]->shape.empty(),
         "a search takes rows of numbers");
  TensorType wanted = *operands[0];
  wanted.shape.back() = operands[1]->shape.back();
  ensure(same(wanted, *operands[1]), "a search's operands do not fit");
  return {i64, std::move(wanted.shape)};
}

TensorType argsort_rule(const Operation& operation, OperandTypes operands) {
  Shape shape = rows<is_number>(operation, operands).shape;
  shape.back() = operation.as<Argsort>().count;
  return {i64, std::move(shape)};
}

TensorType positions_rule(const Operation& operation, OperandTypes operands) {
  return {i64, rows<is_number>(operation, operands).shape};
}

constexpr Primitive on_dense(std::string_view name, decltype(Primitive::shape_rule) shape_rule,
                             decltype(Primitive::definition) definition = nullptr) {
  return {.name = name,
          .kind = OpKind::large,
          .shape_rule = shape_rule,
          .definition = definition,
          .operand_layout = OperandLayout::dense};
}

}  // namespace

constexpr Primitive count = on_dense("count", count_rule, count_by_sum);
constexpr Primitive nonzero = on_dense("nonzero", nonzero_rule);
constexpr Primitive histogram = on_dense("histogram", histogram_rule, histogram_by_scatter);
constexpr Primitive suppress = on_dense("suppress", suppress_rule);
constexpr Primitive search = on_dense("search", search_rule);
constexpr Primitive unique{.name = "unique",
                           .kind = OpKind::large,
                           .shape_rule = unique_rule,
                           .result_types = unique_results,
                           .operand_layout = OperandLayout::dense};
constexpr Primitive cumulative{"cumulative", OpKind::large, rows<is_number>};
constexpr Primitive running_extreme{"running_extreme", OpKind::large, positions_rule};
constexpr Primitive running_logsumexp{"running_logsumexp", OpKind::large, rows<is_real>};
constexpr Primitive argsort{"argsort", OpKind::large, argsort_rule};

}  // namespace lt::prim
