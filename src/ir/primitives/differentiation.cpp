#include "ir/primitives/differentiation.h"

#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

TensorType like_first(const Operation& /*operation*/, OperandTypes operands) {
  ensure(!operands.empty(), "a primitive has no operand");
  return *operands[0];
}

std::optional<Expr> first_operand(const Operation& /*operation*/, Operands in) { return in[0]; }

TensorType reduction_rule(const Operation& /*operation*/, OperandTypes operands) {
  return infer_type(prim::reduce_max, operands);
}

template <const Primitive& Reduction>
std::optional<Expr> reduced_by(const Operation& /*operation*/, Operands in) {
  return in[0].reduced(Reduction);
}

}  // namespace
}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive stop_gradient = composite("stop_gradient", like_first, first_operand);
constexpr Primitive custom_gradient = composite("custom_gradient", like_first, first_operand);
constexpr Primitive first_max = composite("first_max", reduction_rule, reduced_by<reduce_max>);
constexpr Primitive first_min = composite("first_min", reduction_rule, reduced_by<reduce_min>);

}  // namespace lt::prim
