#pragma once

// Parts that the shape rules of several families are made of.

#include <algorithm>

#include "base/ensure.h"
#include "base/types.h"
#include "ir/graph/expr.h"

namespace lt::ir {

constexpr bool is_any(DType /*type*/) { return true; }
constexpr bool is_flag(DType type) { return type == boolean; }
// Arithmetic exists only for these: operators widen the narrow types first.
constexpr bool is_number(DType type) { return arithmetic_type(type) == type; }
constexpr bool is_real(DType type) { return is_number(type) && is_floating(type); }
constexpr bool is_integer(DType type) { return is_number(type) && !is_floating(type); }
constexpr bool is_bits(DType type) { return is_flag(type) || is_integer(type); }

/// `Count` operands of one type and shape, which the result has too.
template <std::size_t Count, bool (*Takes)(DType)>
TensorType uniform(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == Count && Takes(operands[0]->dtype), "wrong operands for a primitive");
  for (const TensorType* other : operands.subspan(1)) {
    ensure(same(*other, *operands[0]), "element-wise operands differ in type or shape");
  }
  return *operands[0];
}

/// One operand with at least one dimension, whose type the result has too.
template <bool (*Takes)(DType)>
TensorType rows(const Operation& operation, OperandTypes operands) {
  TensorType type = uniform<1, Takes>(operation, operands);
  ensure(!type.shape.empty(), "a primitive on rows needs a dimension");
  return type;
}

/// One operand, whose last sizes become the attribute `output`.
template <class Struct, bool (*Takes)(DType)>
TensorType with_output(const Operation& operation, OperandTypes operands) {
  const std::vector<Dim>& output = operation.as<Struct>().output;
  TensorType type = uniform<1, Takes>(operation, operands);
  ensure(output.size() <= type.shape.size(), "a tensor has too few dimensions for a primitive");
  std::ranges::copy_backward(output, type.shape.end());
  return type;
}

/// The definition of a primitive without attributes, from a formula.
template <Expr (*Formula)(const Expr&)>
std::optional<Expr> unary(const Operation& /*operation*/, Operands in) {
  return Formula(in[0]);
}
template <Expr (*Formula)(const Expr&, const Expr&)>
std::optional<Expr> binary(const Operation& /*operation*/, Operands in) {
  return Formula(in[0], in[1]);
}

/// An operator that is kept whole until `expand`. See `OpKind::composite`.
constexpr Primitive composite(std::string_view name, decltype(Primitive::shape_rule) shape_rule,
                              decltype(Primitive::definition) definition) {
  return {
      .name = name, .kind = OpKind::composite, .shape_rule = shape_rule, .definition = definition};
}

}  // namespace lt::ir
