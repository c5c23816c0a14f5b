#include "ir/primitives.h"

#include <array>
#include <bit>
#include <utility>

#include "ir/ensure.h"
#include "ir/half.h"
#include "ir/integer.h"

namespace lt::ir {
namespace {

bool is_any(DType /*type*/) { return true; }
bool is_flag(DType type) { return type == boolean; }
bool is_number(DType type) { return size_of(type) >= 4; }
bool is_real(DType type) { return type == f32 || type == f64; }
bool is_integer(DType type) { return type == i32 || type == i64; }
bool is_bits(DType type) { return type == boolean || type == i32 || type == i64; }

TensorType declared(const Operation& operation, OperandTypes operands) {
  ensure(operands.empty(), "a leaf has operands");
  return operation.type;
}

TensorType iota_rule(const Operation& operation, OperandTypes operands) {
  return {i64, declared(operation, operands).shape};
}

TensorType view_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 1 && operation.strides.size() == operation.type.shape.size(),
         "a view has one operand, and a stride for each size");
  return {operands[0]->dtype, operation.type.shape};
}

TensorType update_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 2 && operands[0]->dtype == operands[1]->dtype,
         "an update has two operands of one type");
  ensure(operation.strides.size() == operands[1]->shape.size(),
         "an update has a stride for each size");
  return *operands[0];
}

TensorType gather_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 2 && operands[1]->dtype == i64, "a gather needs an i64 index");
  Shape shape = operands[0]->shape;
  const Shape& index = operands[1]->shape;
  ensure(shape.size() == index.size() && operation.option < std::ssize(shape),
         "a gather's operands differ in rank");
  shape[operation.option] = index[operation.option];
  ensure(same(shape, index), "a gather's operands differ in shape");
  return {operands[0]->dtype, std::move(shape)};
}

template <std::size_t Count, bool (*Takes)(DType)>
TensorType uniform(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == Count && Takes(operands[0]->dtype), "wrong operands for a primitive");
  for (const TensorType* other : operands.subspan(1)) {
    ensure(same(*other, *operands[0]), "element-wise operands differ in type or shape");
  }
  return *operands[0];
}

TensorType comparison(const Operation& operation, OperandTypes operands) {
  return {boolean, uniform<2, is_number>(operation, operands).shape};
}

TensorType cast_rule(const Operation& operation, OperandTypes operands) {
  return {operation.type.dtype, uniform<1, is_any>(operation, operands).shape};
}

TensorType select_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 3 && same(*operands[0], {boolean, operands[1]->shape}),
         "a select needs a boolean condition of its own shape");
  return uniform<2, is_any>(operation, operands.subspan(1));
}

TensorType reduction(const Operation& operation, OperandTypes operands) {
  TensorType type = uniform<1, is_number>(operation, operands);
  ensure(!type.shape.empty(), "a reduction needs a dimension");
  type.shape.back() = 1;
  return type;
}

TensorType expect_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 2 && same(*operands[1], {boolean, operands[0]->shape}),
         "an expectation needs a boolean condition of its own shape");
  return *operands[0];
}

TensorType result_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 1, "a result has one operand");
  return operation.type;
}

/// For a primitive with several results, whose own type only says what it computes in.
template <bool (*Takes)(DType)>
TensorType results_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(!operands.empty() && Takes(operands[0]->dtype), "wrong operands for a primitive");
  return {operands[0]->dtype, {}};
}

template <std::size_t Count>
TensorType linalg_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == Count && operands[0]->shape.size() >= 2,
         "wrong operands for a primitive");
  TensorType fitting = *operands[0];
  fitting.shape.back() = operands.back()->shape.back();
  ensure(same(fitting, *operands.back()), "a system's two sides do not fit");
  return results_rule<is_real>(operation, operands);
}

TensorType count_rule(const Operation& operation, OperandTypes operands) {
  uniform<1, is_flag>(operation, operands);
  return {i64, {}};
}

TensorType nonzero_rule(const Operation& operation, OperandTypes operands) {
  return {i64, {operation.type.shape.at(0), uniform<1, is_flag>(operation, operands).shape.size()}};
}

TensorType histogram_rule(const Operation& operation, OperandTypes operands) {
  uniform<1, is_integer>(operation, operands);
  return {i64, {operation.type.shape.at(0)}};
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

TensorType scan_rule(const Operation& operation, OperandTypes operands) {
  reduction(operation, operands);
  return *operands[0];
}

TensorType argsort_rule(const Operation& operation, OperandTypes operands) {
  Shape shape = reduction(operation, operands).shape;
  shape.back() = operation.type.shape.back();
  return {i64, std::move(shape)};
}

TensorType scatter_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 3 && operands[0]->dtype == operands[2]->dtype &&
             same(*operands[1], {i64, operands[2]->shape}),
         "a scatter needs an i64 position for each element of its source");
  return *operands[0];
}

TensorType convolution_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 2 && is_real(operands[0]->dtype) &&
             operands[0]->dtype == operands[1]->dtype && operands[0]->shape.size() == 4 &&
             operands[1]->shape.size() == 4 && operation.strides.size() == 6,
         "a convolution takes two real operands of rank 4");
  const Shape& weight = operands[1]->shape;
  TensorType result = *operands[0];
  result.shape[1] = weight[0];
  for (std::size_t i = 0; i < 2; ++i) {
    Dim& size = result.shape[2 + i];
    size = window_count(size + operation.strides[2 + i] * 2, weight[2 + i], operation.strides[i],
                        operation.strides[4 + i]);
  }
  return result;
}

TensorType matmul_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 2 && is_real(operands[0]->dtype), "a matmul has two real operands");
  TensorType result = *operands[0];
  const std::size_t rank = result.shape.size();
  ensure(rank >= 2 && operands[1]->shape.size() == rank, "a matmul's operands differ in rank");
  TensorType right = result;
  right.shape[rank - 2] = result.shape.back();
  right.shape.back() = result.shape.back() = operands[1]->shape.back();
  ensure(same(right, *operands[1]), "a matmul's operands do not fit");
  return result;
}

TensorType attention_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 3 || operands.size() == 4, "attention has three or four operands");
  const DType dtype = operands[0]->dtype;
  for (const TensorType* operand : operands) {
    ensure(is_real(dtype) && operand->dtype == dtype && operand->shape.size() == 4,
           "attention takes real operands of rank 4");
  }
  const Shape& query = operands[0]->shape;
  const Shape& value = operands[2]->shape;
  ensure(same(query[0], value[0]) &&
             same(operands[1]->shape, Shape{query[0], value[1], value[2], query[3]}) &&
             (operands.size() == 3 ||
              same(operands[3]->shape, Shape{query[0], query[1], query[2], value[2]})),
         "attention's operands do not fit");
  return {dtype, {query[0], query[2], query[1], value[3]}};
}

constexpr OpKind kEach = OpKind::elementwise;

constexpr std::array kPrimitives = {
    Primitive{Op::parameter, "parameter", OpKind::parameter, declared},
    Primitive{Op::fill, "fill", OpKind::generator, declared},
    Primitive{Op::iota, "iota", OpKind::generator, iota_rule},
    Primitive{Op::view, "view", OpKind::view, view_rule},
    Primitive{Op::write, "write", OpKind::update, update_rule},
    Primitive{Op::update, "update", OpKind::update, update_rule},
    Primitive{Op::gather, "gather", OpKind::gather, gather_rule},
    Primitive{Op::pick, "pick", OpKind::gather, gather_rule},
    Primitive{Op::reverse, "reverse", OpKind::gather, uniform<1, is_any>},
    Primitive{Op::cast, "cast", kEach, cast_rule, LT_OP_CAST},
    Primitive{Op::select, "select", kEach, select_rule, LT_OP_SELECT},
    Primitive{Op::neg, "neg", kEach, uniform<1, is_number>, LT_OP_NEG},
    Primitive{Op::abs, "abs", kEach, uniform<1, is_number>, LT_OP_ABS},
    Primitive{Op::add, "add", kEach, uniform<2, is_number>, LT_OP_ADD},
    Primitive{Op::sub, "sub", kEach, uniform<2, is_number>, LT_OP_SUB},
    Primitive{Op::mul, "mul", kEach, uniform<2, is_number>, LT_OP_MUL},
    Primitive{Op::div, "div", kEach, uniform<2, is_number>, LT_OP_DIV},
    Primitive{Op::rem, "rem", kEach, uniform<2, is_number>, LT_OP_REM},
    Primitive{Op::min, "min", kEach, uniform<2, is_number>, LT_OP_MIN},
    Primitive{Op::max, "max", kEach, uniform<2, is_number>, LT_OP_MAX},
    Primitive{Op::eq, "eq", kEach, comparison, LT_OP_EQ},
    Primitive{Op::ne, "ne", kEach, comparison, LT_OP_NE},
    Primitive{Op::lt, "lt", kEach, comparison, LT_OP_LT},
    Primitive{Op::le, "le", kEach, comparison, LT_OP_LE},
    Primitive{Op::bit_and, "and", kEach, uniform<2, is_bits>, LT_OP_AND},
    Primitive{Op::bit_or, "or", kEach, uniform<2, is_bits>, LT_OP_OR},
    Primitive{Op::bit_xor, "xor", kEach, uniform<2, is_bits>, LT_OP_XOR},
    Primitive{Op::shl, "shl", kEach, uniform<2, is_integer>, LT_OP_SHL},
    Primitive{Op::shr, "shr", kEach, uniform<2, is_integer>, LT_OP_SHR},
    Primitive{Op::expect, "expect", kEach, expect_rule, LT_OP_CHECK},
    Primitive{Op::fma, "fma", kEach, uniform<3, is_real>, LT_OP_FMA},
    Primitive{Op::sqrt, "sqrt", kEach, uniform<1, is_real>, LT_OP_SQRT},
    Primitive{Op::floor, "floor", kEach, uniform<1, is_real>, LT_OP_FLOOR},
    Primitive{Op::ceil, "ceil", kEach, uniform<1, is_real>, LT_OP_CEIL},
    Primitive{Op::trunc, "trunc", kEach, uniform<1, is_real>, LT_OP_TRUNC},
    Primitive{Op::round, "round", kEach, uniform<1, is_real>, LT_OP_ROUND},
    Primitive{Op::exp, "exp", kEach, uniform<1, is_real>, LT_OP_EXP},
    Primitive{Op::log, "log", kEach, uniform<1, is_real>, LT_OP_LOG},
    Primitive{Op::tanh, "tanh", kEach, uniform<1, is_real>, LT_OP_TANH},
    Primitive{Op::erf, "erf", kEach, uniform<1, is_real>, LT_OP_ERF},
    Primitive{Op::exp2, "exp2", kEach, uniform<1, is_real>, LT_OP_EXP2},
    Primitive{Op::log2, "log2", kEach, uniform<1, is_real>, LT_OP_LOG2},
    Primitive{Op::log10, "log10", kEach, uniform<1, is_real>, LT_OP_LOG10},
    Primitive{Op::sin, "sin", kEach, uniform<1, is_real>, LT_OP_SIN},
    Primitive{Op::cos, "cos", kEach, uniform<1, is_real>, LT_OP_COS},
    Primitive{Op::tan, "tan", kEach, uniform<1, is_real>, LT_OP_TAN},
    Primitive{Op::asin, "asin", kEach, uniform<1, is_real>, LT_OP_ASIN},
    Primitive{Op::acos, "acos", kEach, uniform<1, is_real>, LT_OP_ACOS},
    Primitive{Op::atan, "atan", kEach, uniform<1, is_real>, LT_OP_ATAN},
    Primitive{Op::sinh, "sinh", kEach, uniform<1, is_real>, LT_OP_SINH},
    Primitive{Op::cosh, "cosh", kEach, uniform<1, is_real>, LT_OP_COSH},
    Primitive{Op::erfc, "erfc", kEach, uniform<1, is_real>, LT_OP_ERFC},
    Primitive{Op::atan2, "atan2", kEach, uniform<2, is_real>, LT_OP_ATAN2},
    Primitive{Op::pow, "pow", kEach, uniform<2, is_number>, LT_OP_POW},
    Primitive{Op::reduce_sum, "reduce_sum", OpKind::reduction, reduction, LT_OP_REDUCE_SUM},
    Primitive{Op::reduce_prod, "reduce_prod", OpKind::reduction, reduction, LT_OP_REDUCE_PROD},
    Primitive{Op::reduce_min, "reduce_min", OpKind::reduction, reduction, LT_OP_REDUCE_MIN},
    Primitive{Op::reduce_max, "reduce_max", OpKind::reduction, reduction, LT_OP_REDUCE_MAX},
    Primitive{Op::measure, "measure", OpKind::large, uniform<1, is_integer>},
    Primitive{Op::transfer, "transfer", OpKind::large, uniform<1, is_any>},
    Primitive{Op::result, "result", OpKind::large, result_rule},
    Primitive{Op::count, "count", OpKind::large, count_rule},
    Primitive{Op::nonzero, "nonzero", OpKind::large, nonzero_rule},
    Primitive{Op::histogram, "histogram", OpKind::large, histogram_rule},
    Primitive{Op::unique, "unique", OpKind::large, results_rule<is_number>},
    Primitive{Op::suppress, "suppress", OpKind::large, suppress_rule},
    Primitive{Op::search, "search", OpKind::large, search_rule},
    Primitive{Op::scan, "scan", OpKind::large, scan_rule},
    Primitive{Op::argsort, "argsort", OpKind::large, argsort_rule},
    Primitive{Op::scatter, "scatter", OpKind::large, scatter_rule},
    Primitive{Op::svd, "svd", OpKind::large, linalg_rule<1>},
    Primitive{Op::eigh, "eigh", OpKind::large, linalg_rule<1>},
    Primitive{Op::qr, "qr", OpKind::large, linalg_rule<1>},
    Primitive{Op::determinant, "determinant", OpKind::large, linalg_rule<1>},
    Primitive{Op::solve_triangular, "solve_triangular", OpKind::large, linalg_rule<2>},
    Primitive{Op::cholesky, "cholesky", OpKind::large, linalg_rule<1>},
    Primitive{Op::solve, "solve", OpKind::large, linalg_rule<2>},
    Primitive{Op::convolution, "convolution", OpKind::large, convolution_rule},
    Primitive{Op::matmul, "matmul", OpKind::large, matmul_rule},
    Primitive{Op::attention, "attention", OpKind::large, attention_rule},
};

constexpr bool in_enum_order() {
  for (std::size_t i = 0; i < kPrimitives.size(); ++i) {
    if (static_cast<std::size_t>(kPrimitives[i].op) != i) return false;
  }
  return kPrimitives.back().op == Op::attention;
}
static_assert(in_enum_order());

}  // namespace

const Primitive& primitive(Op op) { return kPrimitives[static_cast<std::size_t>(op)]; }

bool may_refuse_data(const Operation& operation) {
  const Op op = operation.op;
  if (op == Op::div || op == Op::rem) return !is_floating(operation.type.dtype);
  return op == Op::gather || op == Op::expect || op == Op::measure || is_linalg(op);
}

bool same(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && same(a.shape, b.shape);
}

std::string to_string(const TensorType& type) {
  return std::string(lt::to_string(type.dtype)) + lt::to_string(type.shape);
}

bool same(const Operation& a, const Operation& b) {
  return a.op == b.op && a.option == b.option && same(a.type, b.type) && same(a.value, b.value) &&
         same(a.strides, b.strides);
}

std::uint64_t hash(const Operation& operation) {
  std::uint64_t result = mix(static_cast<int>(operation.op), hash(operation.value));
  result = mix(result, (operation.option * 16) + static_cast<int>(operation.type.dtype));
  for (const Dim& size : operation.type.shape) result = mix(result, hash(size));
  for (const Dim& stride : operation.strides) result = mix(result, hash(stride));
  return result;
}

Operation view_operation(Layout layout) {
  return {Op::view, {f32, std::move(layout.sizes)}, std::move(layout.strides), layout.offset};
}

std::int64_t bits_of(double value, DType type) {
  const auto single = static_cast<float>(value);
  switch (type) {
    case f64: return std::bit_cast<std::int64_t>(value);
    case f32: return std::bit_cast<std::uint32_t>(single);
    case f16: return float_to_f16(single);
    case bf16: return float_to_bf16(single);
    case boolean: return static_cast<std::int64_t>(value != 0);
    default: {
      const bool fits = value >= -0x1p63 && value < 0x1p63;
      return bits_of(fits ? static_cast<std::int64_t>(value) : kLowest, type);
    }
  }
}

std::int64_t bits_of(std::int64_t value, DType type) {
  switch (type) {
    case f64: return std::bit_cast<std::int64_t>(static_cast<double>(value));
    case f32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case f16: return float_to_f16(static_cast<float>(value));
    case bf16: return float_to_bf16(static_cast<float>(value));
    case boolean: return static_cast<std::int64_t>(value != 0);
    case i64: return value;
    default: return value & ((std::int64_t{1} << (8 * size_of(type))) - 1);
  }
}

}  // namespace lt::ir
