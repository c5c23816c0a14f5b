#include "ir/primitives/integer_products.h"

#include "ir/primitives/products.h"
#include "ir/primitives/rules.h"

namespace lt::prim {

using namespace ir;

namespace {

/// The shapes follow the rule for reals.
TensorType integer_matmul_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 2 && is_integer(operands[0]->dtype) &&
             operands[0]->dtype == operands[1]->dtype,
         "an integer matmul has two operands of one integer type");
  const TensorType a{f32, operands[0]->shape};
  const TensorType b{f32, operands[1]->shape};
  return {operands[0]->dtype, matmul.shape_rule(operation, std::array{&a, &b}).shape};
}

TensorType byte_matmul_rule(const Operation& operation, OperandTypes operands) {
  const auto is_byte = [](const TensorType* x) { return x->dtype == i8 || x->dtype == u8; };
  ensure(operands.size() == 2 && std::ranges::all_of(operands, is_byte),
         "a byte matmul has two operands of eight bits");
  const TensorType a{i32, operands[0]->shape};
  const TensorType b{i32, operands[1]->shape};
  return integer_matmul_rule(operation, std::array{&a, &b});
}

Expr widened_product(const Expr& a, const Expr& b) {
  return matmul_by_reduction(a.to(i32), b.to(i32));
}

}  // namespace

constexpr Primitive byte_matmul{
    .name = "byte_matmul",
    .kind = OpKind::large,
    .shape_rule = byte_matmul_rule,
    .definition = binary<widened_product>,
    .flops = [](OperandSizes sizes, double results) { return matmul.flops(sizes, results); }};

constexpr Primitive integer_matmul{
    .name = "integer_matmul",
    .kind = OpKind::large,
    .shape_rule = integer_matmul_rule,
    .definition = binary<matmul_by_reduction>,
    .flops = [](OperandSizes sizes, double results) { return matmul.flops(sizes, results); }};

}  // namespace lt::prim
