#include "ir/primitives/elementwise.h"

#include "ir/primitives/rules.h"

namespace lt::prim {

using namespace ir;

namespace {

TensorType comparison(const Operation& operation, OperandTypes operands) {
  return {boolean, uniform<2, is_number>(operation, operands).shape};
}

TensorType cast_rule(const Operation& operation, OperandTypes operands) {
  return {operation.type.dtype, uniform<1, is_any>(operation, operands).shape};
}

bool is_condition_for(const TensorType& condition, const TensorType& x) {
  return condition.dtype == boolean && same(condition.shape, x.shape);
}

TensorType select_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 3 && is_condition_for(*operands[0], *operands[1]),
         "a select needs a boolean condition of its own shape");
  return uniform<2, is_any>(operation, operands.subspan(1));
}

TensorType expect_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 2 && is_condition_for(*operands[1], *operands[0]),
         "an expectation needs a boolean condition of its own shape");
  return *operands[0];
}

TensorType reduction_rule(const Operation& operation, OperandTypes operands) {
  TensorType type = rows<is_number>(operation, operands);
  type.shape.back() = 1;
  return type;
}

bool is_on_integers(const Operation& operation) { return !is_floating(operation.type.dtype); }

constexpr Primitive each(std::string_view name, lt_opcode opcode,
                         decltype(Primitive::shape_rule) shape_rule,
                         decltype(Primitive::may_fail) may_fail = nullptr) {
  return {.name = name,
          .kind = OpKind::elementwise,
          .shape_rule = shape_rule,
          .opcode = opcode,
          .may_fail = may_fail};
}

constexpr Primitive reduction(std::string_view name, lt_opcode opcode) {
  return {.name = name, .kind = OpKind::reduction, .shape_rule = reduction_rule, .opcode = opcode};
}

}  // namespace

constexpr Primitive cast = each("cast", LT_OP_CAST, cast_rule);
constexpr Primitive select = each("select", LT_OP_SELECT, select_rule);
constexpr Primitive expect = each("expect", LT_OP_CHECK, expect_rule, always);

constexpr Primitive neg = each("neg", LT_OP_NEG, uniform<1, is_number>);
constexpr Primitive abs = each("abs", LT_OP_ABS, uniform<1, is_number>);
constexpr Primitive add = each("add", LT_OP_ADD, uniform<2, is_number>);
constexpr Primitive sub = each("sub", LT_OP_SUB, uniform<2, is_number>);
constexpr Primitive mul = each("mul", LT_OP_MUL, uniform<2, is_number>);
constexpr Primitive min = each("min", LT_OP_MIN, uniform<2, is_number>);
constexpr Primitive max = each("max", LT_OP_MAX, uniform<2, is_number>);
constexpr Primitive pow = each("pow", LT_OP_POW, uniform<2, is_number>);
constexpr Primitive div = each("div", LT_OP_DIV, uniform<2, is_number>, is_on_integers);
constexpr Primitive rem = each("rem", LT_OP_REM, uniform<2, is_number>, is_on_integers);

constexpr Primitive eq = each("eq", LT_OP_EQ, comparison);
constexpr Primitive ne = each("ne", LT_OP_NE, comparison);
constexpr Primitive less = each("less", LT_OP_LT, comparison);
constexpr Primitive less_equal = each("less_equal", LT_OP_LE, comparison);

constexpr Primitive reduce_sum = reduction("reduce_sum", LT_OP_REDUCE_SUM);
constexpr Primitive reduce_prod = reduction("reduce_prod", LT_OP_REDUCE_PROD);
constexpr Primitive reduce_min = reduction("reduce_min", LT_OP_REDUCE_MIN);
constexpr Primitive reduce_max = reduction("reduce_max", LT_OP_REDUCE_MAX);

constexpr Primitive bit_and = each("bit_and", LT_OP_AND, uniform<2, is_bits>);
constexpr Primitive bit_or = each("bit_or", LT_OP_OR, uniform<2, is_bits>);
constexpr Primitive bit_xor = each("bit_xor", LT_OP_XOR, uniform<2, is_bits>);
constexpr Primitive shl = each("shl", LT_OP_SHL, uniform<2, is_integer>);
constexpr Primitive shr = each("shr", LT_OP_SHR, uniform<2, is_integer>);

constexpr Primitive fma = each("fma", LT_OP_FMA, uniform<3, is_real>);
constexpr Primitive atan2 = each("atan2", LT_OP_ATAN2, uniform<2, is_real>);
constexpr Primitive sqrt = each("sqrt", LT_OP_SQRT, uniform<1, is_real>);
constexpr Primitive floor = each("floor", LT_OP_FLOOR, uniform<1, is_real>);
constexpr Primitive ceil = each("ceil", LT_OP_CEIL, uniform<1, is_real>);
constexpr Primitive trunc = each("trunc", LT_OP_TRUNC, uniform<1, is_real>);
constexpr Primitive round = each("round", LT_OP_ROUND, uniform<1, is_real>);
constexpr Primitive exp = each("exp", LT_OP_EXP, uniform<1, is_real>);
constexpr Primitive log = each("log", LT_OP_LOG, uniform<1, is_real>);
constexpr Primitive tanh = each("tanh", LT_OP_TANH, uniform<1, is_real>);
constexpr Primitive erf = each("erf", LT_OP_ERF, uniform<1, is_real>);
constexpr Primitive exp2 = each("exp2", LT_OP_EXP2, uniform<1, is_real>);
constexpr Primitive log2 = each("log2", LT_OP_LOG2, uniform<1, is_real>);
constexpr Primitive log10 = each("log10", LT_OP_LOG10, uniform<1, is_real>);
constexpr Primitive sin = each("sin", LT_OP_SIN, uniform<1, is_real>);
constexpr Primitive cos = each("cos", LT_OP_COS, uniform<1, is_real>);
constexpr Primitive tan = each("tan", LT_OP_TAN, uniform<1, is_real>);
constexpr Primitive asin = each("asin", LT_OP_ASIN, uniform<1, is_real>);
constexpr Primitive acos = each("acos", LT_OP_ACOS, uniform<1, is_real>);
constexpr Primitive atan = each("atan", LT_OP_ATAN, uniform<1, is_real>);
constexpr Primitive sinh = each("sinh", LT_OP_SINH, uniform<1, is_real>);
constexpr Primitive cosh = each("cosh", LT_OP_COSH, uniform<1, is_real>);
constexpr Primitive erfc = each("erfc", LT_OP_ERFC, uniform<1, is_real>);

}  // namespace lt::prim
