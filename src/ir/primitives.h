#pragma once

#include <lt/driver.h>
#include <lt/dtype.h>
#include <lt/shape.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/layout.h"

namespace lt::ir {

/// The type of a graph value. Values are immutable, and their elements count in row-major order.
struct TensorType {
  DType dtype = f32;
  Shape shape;
};
bool same(const TensorType& a, const TensorType& b);
inline Dim byte_count(const TensorType& type) { return product(type.shape) * size_of(type.dtype); }
/// "f32[8, tokens<=512]".
std::string to_string(const TensorType& type);

enum class Op : std::uint8_t {
  parameter,  ///< The `option`th input of the graph.
  fill,     ///< Every element has the low bits of `value`. With option 1, updates replace them all.
  iota,     ///< i64 elements 0, 1, 2, ...
  view,     ///< (x): the elements of x at `strides`, from offset `value`.
  write,    ///< (x, y): as `update`, but as recorded; functionalization removes it.
  update,   ///< (x, y): x, with y in the place of the view at `strides` and `value`.
  gather,   ///< (x, index): x, with its coordinate `option` taken from the i64 index.
  pick,     ///< As `gather`, but an index out of range is no error, and gives any value.
  reverse,  ///< (x): x, backwards along each dimension whose bit is set in `option`.

  // Element-wise, on operands of one shape. They mean what the opcodes in lt/driver.h mean.
  // Integer `div` and `rem` fail on a zero divisor.
  cast,
  select,
  neg,
  abs,
  add,
  sub,
  mul,
  div,
  rem,
  min,
  max,
  eq,
  ne,
  lt,
  le,
  bit_and,
  bit_or,
  bit_xor,
  shl,
  shr,
  expect,  ///< (x, condition): x. Fails where the condition is false, as `DataCheck::Kind`
           ///< `option`.
  fma,
  sqrt,
  floor,
  ceil,
  trunc,
  round,
  exp,
  log,
  tanh,
  erf,
  exp2,
  log2,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  erfc,
  atan2,
  pow,

  // Along the last dimension, which keeps a size of 1.
  reduce_sum,
  reduce_prod,
  reduce_min,
  reduce_max,

  measure,   ///< (x): the 0-d i64 x, which from here on is also the value of the symbol `value`.
  transfer,  ///< (x): x, in the memory of the node's device.
  result,  ///< (x): the `option`th result of a primitive that has several, and is itself no tensor.
           ///< Only results that are needed get computed. Lazy code stores along with one its
           ///< siblings whose `value` is no higher, as they cost little more.
  count,   ///< (mask): how many elements are true, as a 0-d i64.
  nonzero,    ///< (mask): i64[size, rank], the coordinates of the first true elements in row-major
              ///< order, and then rows of `value`.
  histogram,  ///< (x): i64[bins], how often each integer below `bins` occurs. Others do not count.
  unique,     ///< (x): has the results of `UniqueResult`.
  suppress,   ///< (boxes[n, 4]): for each, whether it overlaps no earlier one that is kept by more
              ///< than the f64 whose bits are `value`.
  search,   ///< (sorted[..., k], x[..., m]): the i64 place of each x in its row, before its equals
            ///< or, if `option` is 1, after them.
  scan,     ///< Running sums along the last dimension, or products if `option` is 1.
  argsort,  ///< The i64 positions of each row's first elements in a stable order, as many as the
            ///< result's last size. NaN is the largest. Descending if `option` is 1.
  scatter,  ///< (x, positions, y): x, with each element of y in turn combined into it at the i64
            ///< position, which is in range, as `Combine` `option`.
  // On batches of matrices, as in kernels/linalg/linalg.h. Their results are numbered as listed.
  svd,               ///< (x): u, s and vh, which are square if `option` is 1.
  eigh,              ///< (x): values and vectors.
  qr,                ///< (x): q and r, complete if `option` is 1.
  determinant,       ///< (x): its value, its sign, and the logarithm of its magnitude.
  solve_triangular,  ///< (x, y): the solution. `option` has 1 for upper and 2 for a unit diagonal.
  cholesky,  ///< (x): the factor and an i32 info. If `option` is 1, fails where that is not 0.
  solve,     ///< (x, y): the solution and an info, likewise.

  convolution,  ///< (input, weight), as in kernels/convolution/convolution.h. `strides` has the
                ///< stride, padding and dilation, each in height and width, and `value` the
                ///< groups.
  matmul,       ///< ([batch..., m, k], [batch..., k, n])
  attention,    ///< (query, key, value[, mask]), as in kernels/attention/attention.h. `value` holds
                ///< the bits of the scale, and `option` says how it is causal, as for LT_ATTENTION.
};

/// `values` and `counts` have room for as many as there are elements, of which `count` are set.
enum class UniqueResult : std::uint8_t { count, values, counts, inverse };

enum class Combine : std::uint8_t { replace, add, multiply, minimum, maximum };
inline bool accumulates(Combine combine) {
  return combine == Combine::add || combine == Combine::multiply;
}
/// Whether a scatter keeps its totals in `f32` while its elements are of a half type.
inline bool accumulates_wider(DType type, Combine combine) {
  return (type == f16 || type == bf16) && accumulates(combine);
}

/// How the passes treat a primitive.
enum class OpKind : std::uint8_t {
  parameter,
  generator,  ///< Its elements follow from their index.
  view,
  update,
  gather,
  elementwise,
  reduction,
  large,  ///< A kernel of its own.
};

/// A primitive with its settings, but without its operands.
struct Operation {
  Op op = Op::parameter;
  /// The result. Whatever the operands do not decide must be given before `infer_type`.
  TensorType type{};
  std::vector<Dim> strides{};
  Dim value = 0;
  std::int64_t option = 0;
};
template <class Self, class Visit>
  requires std::derived_from<std::remove_const_t<Self>, Operation>
void for_each_size(Self& operation, const Visit& visit) {
  for (auto& size : operation.type.shape) visit(size);
  for (auto& stride : operation.strides) visit(stride);
  visit(operation.value);
}

bool same(const Operation& a, const Operation& b);
std::uint64_t hash(const Operation& operation);

using OperandTypes = std::span<const TensorType* const>;

struct Primitive {
  Op op;
  std::string_view name;
  OpKind kind;
  /// Checks the operands and gives the result's type. The operators have checked what users can
  /// get wrong, so a failure here is an internal error.
  TensorType (&shape_rule)(const Operation&, OperandTypes);
  /// For element-wise primitives and reductions.
  lt_opcode opcode = LT_OP_CONSTANT;
};
const Primitive& primitive(Op op);

inline OpKind kind_of(Op op) { return primitive(op).kind; }
inline TensorType infer_type(const Operation& operation, OperandTypes operands) {
  return primitive(operation.op).shape_rule(operation, operands);
}

/// Whether the result is the first operand with some elements changed, and may take its memory.
inline bool edits_operand(Op op) {
  return op == Op::write || op == Op::update || op == Op::scatter;
}

inline bool is_linalg(Op op) { return op >= Op::svd && op <= Op::solve; }

/// Whether some values of the operands make the primitive fail.
bool may_refuse_data(const Operation& operation);

/// Whether the primitive is read through `result` nodes alone.
inline bool has_results(Op op) { return op == Op::unique || is_linalg(op); }

/// Whether the primitive's kernel wants its operands row-major, without gaps.
inline bool reads_dense(Op op) { return op >= Op::count && op <= Op::search; }

/// How many windows of `size` taps, `dilation` apart, fit into `length` at this stride.
inline Dim window_count(const Dim& length, const Dim& size, const Dim& stride,
                        const Dim& dilation) {
  return ((length - dilation * (size - 1) - 1) / stride) + 1;
}

Operation view_operation(Layout layout);
/// The layout of a `view`.
inline Layout layout_of(const Operation& view) {
  return {view.type.shape, view.strides, view.value};
}

/// The type that arithmetic on `type` is done in: the narrow types only load, store and convert.
constexpr DType arithmetic_type(DType type) {
  if (size_of(type) >= 4) return type;
  return is_floating(type) ? f32 : i32;
}

/// The bits of `value` converted to `type`, as `fill` and LT_OP_CONSTANT take them.
std::int64_t bits_of(double value, DType type);
std::int64_t bits_of(std::int64_t value, DType type);

}  // namespace lt::ir
