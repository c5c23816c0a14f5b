// Element-wise operators of several operands.

#include <lt/ops/elementwise.h>

#include "ir/primitives/nn/activation.h"
#include "ir/primitives/special.h"
#include "ops/arguments.h"

namespace lt {

using ops::Expr;
using ops::Op;
using ops::OpScope;
using ops::to_tensor;

namespace {

/// Two operands, promoted, broadcast and ready for arithmetic.
struct Pair {
  DType type;
  Expr x;
  Expr y;
};

/// With `precise`, a number or 0-d tensor on the right is not rounded to a half type first, as in
/// PyTorch's products and quotients.
Pair paired(const Operand& x, const Operand& y, DType type, bool precise = false) {
  const Shape shape = ops::broadcast_shape({&x, &y});
  const DType held_as = arithmetic_type(type);
  const bool single = !y.is_tensor() || y.tensor().rank() == 0;
  return {
      type, ops::operand_as(x, type, held_as, shape),
      ops::operand_as(y, precise && single && is_floating(type) ? held_as : type, held_as, shape)};
}

Pair paired(const Operand& x, const Operand& y) { return paired(x, y, ops::result_type({&x, &y})); }

Tensor compare(std::string_view name, Op op, const Operand& x, const Operand& y,
               bool swapped = false) {
  const OpScope scope(name, x);
  const Pair in = paired(x, y);
  return to_tensor(swapped ? apply(op, in.y, in.x) : apply(op, in.x, in.y));
}

/// An operator whose result is real: integers give `f32`.
Tensor real(Op op, const Operand& x, const Operand& y) {
  const OpScope scope(op->name, x);
  const Pair in = paired(x, y, ops::as_real(ops::result_type({&x, &y})));
  return to_tensor(apply(op, in.x, in.y), in.type);
}

Tensor on_bits(Op op, const Operand& x, const Operand& y, DType type) {
  if (is_floating(type)) {
    ops::fail(ErrorKind::type,
              "the types must be integers or bool, but promote to " + std::string(to_string(type)));
  }
  const Shape shape = ops::broadcast_shape({&x, &y});
  const DType held_as = type == boolean ? boolean : arithmetic_type(type);
  return to_tensor(
      apply(op, ops::operand_as(x, type, held_as, shape), ops::operand_as(y, type, held_as, shape)),
      type);
}

Tensor logical(std::string_view name, Op op, const Operand& x, const Operand& y) {
  const OpScope scope(name, x);
  return on_bits(op, x, y, boolean);
}

Tensor bitwise(std::string_view name, Op op, const Operand& x, const Operand& y) {
  const OpScope scope(name, x);
  return on_bits(op, x, y, ops::result_type({&x, &y}));
}

/// Whether a truncating division has rounded up, given its remainder and divisor.
Expr rounded_up(const Expr& rest, const Expr& y) {
  const Expr zero = y.like(0);
  return (rest != zero) & ((rest < zero) ^ (y < zero));
}

/// Python's `//`. For reals, the exact remainder keeps a rounded quotient from being off by one.
Expr floor_quotient(const Expr& x, const Expr& y) {
  const Expr rest = apply(prim::rem, x, y);
  const Expr correction = rounded_up(rest, y).to(x.dtype());
  if (!is_floating(x.dtype())) return (x / y) - correction;
  const Expr nearly = ((x - rest) / y) - correction;
  const Expr below = apply(prim::floor, nearly);
  const Expr whole = below + (x.like(0.5) < nearly - below).to(x.dtype());
  const Expr zero = x.like(0);
  return select(y == zero, x / y, select(nearly == zero, zero * (x / y), whole));
}

Tensor shifted(std::string_view name, Op op, const Operand& x, const Operand& y) {
  const OpScope scope(name, x);
  const Pair in = paired(x, y);
  if (is_floating(in.type) || in.type == boolean)
    ops::fail(ErrorKind::type,
              "the types must be integers, but promote to " + std::string(to_string(in.type)));
  // Too far, or by a negative distance, all bits are shifted out.
  const Expr inside = (in.y.like(0) <= in.y) & (in.y < in.y.like(8 * size_of(in.type)));
  const Expr moved =
      apply(op, in.x, select(inside, in.y, in.y.like((8 * size_of(in.y.dtype())) - 1)));
  return to_tensor(op == prim::shl ? select(inside, moved, moved.like(0)) : moved, in.type);
}

/// The powers that need no library call.
std::optional<Expr> simple_power(const Expr& x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 0.5) return apply(prim::sqrt, x);
  if (exponent == -0.5) return x.like(1) / apply(prim::sqrt, x);
  if (exponent == -1) return x.like(1) / x;
  if (exponent == -2) return x.like(1) / (x * x);
  return std::nullopt;
}

Expr choose(const Tensor& condition, const Operand& x, const Operand& y, DType type) {
  const Operand test = condition;
  const Shape shape = ops::broadcast_shape({&test, &x, &y});
  if (condition.dtype() != boolean)
    ops::fail(ErrorKind::type, "the condition must be bool, but got " + ops::describe(condition));
  return select(ops::operand_as(test, boolean, boolean, shape),
                ops::operand_as(x, type, type, shape), ops::operand_as(y, type, type, shape));
}

}  // namespace

Tensor add(const Operand& x, const Operand& y) {
  const OpScope scope("add", x);
  const Pair in = paired(x, y);
  return to_tensor(in.x + in.y, in.type);
}

Tensor sub(const Operand& x, const Operand& y) {
  const OpScope scope("sub", x);
  ops::reject_boolean(ops::result_type({&x}));
  ops::reject_boolean(ops::result_type({&y}));
  const Pair in = paired(x, y);
  return to_tensor(in.x - in.y, in.type);
}

Tensor mul(const Operand& x, const Operand& y) {
  const OpScope scope("mul", x);
  const DType type = ops::result_type({&x, &y});
  const Pair in =
      x.is_tensor() ? paired(x, y, type, /*precise=*/true) : paired(y, x, type, /*precise=*/true);
  return to_tensor(in.x * in.y, type);
}

Tensor div(const Operand& x, const Operand& y, std::optional<Rounding> rounding_mode) {
  const OpScope scope("div", x);
  const DType promoted = ops::result_type({&x, &y});
  const Pair in = paired(x, y, rounding_mode ? promoted : ops::as_real(promoted), /*precise=*/true);
  ops::reject_boolean(in.type);
  if (rounding_mode == Rounding::floor) return to_tensor(floor_quotient(in.x, in.y), in.type);
  const Expr quotient = in.x / in.y;
  return to_tensor(rounding_mode && is_floating(in.type) ? apply(prim::trunc, quotient) : quotient,
                   in.type);
}

Tensor remainder(const Operand& x, const Operand& y) {
  const OpScope scope("remainder", x);
  const Pair in = paired(x, y);
  ops::reject_boolean(in.type);
  const Expr rest = apply(prim::rem, in.x, in.y);
  return to_tensor(select(rounded_up(rest, in.y), rest + in.y, rest), in.type);
}

Tensor fmod(const Operand& x, const Operand& y) {
  const OpScope scope("fmod", x);
  const Pair in = paired(x, y);
  ops::reject_boolean(in.type);
  return to_tensor(apply(prim::rem, in.x, in.y), in.type);
}

Tensor pow(const Operand& x, const Operand& y) {
  const OpScope scope("pow", x);
  const Pair in = paired(x, y);
  const std::optional<Scalar>& exponent = y.scalar();
  if (!exponent) ops::reject_boolean(in.type);
  if (exponent && exponent->integer().is_constant()) {
    if (!is_floating(in.type) && exponent->real() < 0)
      ops::fail(ErrorKind::value, "an integer has no negative powers");
    if (const std::optional<Expr> power = simple_power(in.x, exponent->real()))
      return to_tensor(*power, in.type);
  }
  return to_tensor(apply(prim::pow, in.x, in.y), in.type);
}

Tensor atan2(const Operand& x, const Operand& y) { return real(prim::atan2, x, y); }
Tensor hypot(const Operand& x, const Operand& y) { return real(prim::hypot, x, y); }
Tensor logaddexp(const Operand& x, const Operand& y) { return real(prim::logaddexp, x, y); }
Tensor copysign(const Operand& x, const Operand& y) { return real(prim::copysign, x, y); }

Tensor lerp(const Input& x, const Tensor& end, const Operand& weight) {
  const OpScope scope("lerp", x);
  ops::require_real(x);
  ops::require_same_type(x, end);
  const Operand first = x;
  const Operand last = end;
  const Shape shape = ops::broadcast_shape({&first, &last, &weight});
  const DType type = arithmetic_type(x.dtype());
  const Expr a = ops::operand_as(first, type, type, shape);
  const Expr b = ops::operand_as(last, type, type, shape);
  const Expr share = ops::operand_as(weight, type, type, shape);
  return to_tensor(select(apply(prim::abs, share) < share.like(0.5), a + share * (b - a),
                          b - (share.like(1) - share) * (b - a)),
                   x.dtype());
}

Tensor bitwise_left_shift(const Operand& x, const Operand& y) {
  return shifted("bitwise_left_shift", prim::shl, x, y);
}
Tensor bitwise_right_shift(const Operand& x, const Operand& y) {
  return shifted("bitwise_right_shift", prim::shr, x, y);
}

Tensor maximum(const Operand& x, const Operand& y) {
  const OpScope scope("maximum", x);
  const Pair in = paired(x, y);
  return to_tensor(apply(prim::maximum, in.x, in.y), in.type);
}

Tensor minimum(const Operand& x, const Operand& y) {
  const OpScope scope("minimum", x);
  const Pair in = paired(x, y);
  return to_tensor(apply(prim::minimum, in.x, in.y), in.type);
}

Tensor eq(const Operand& x, const Operand& y) { return compare("eq", prim::eq, x, y); }
Tensor ne(const Operand& x, const Operand& y) { return compare("ne", prim::ne, x, y); }
Tensor less(const Operand& x, const Operand& y) { return compare("less", prim::less, x, y); }
Tensor less_equal(const Operand& x, const Operand& y) {
  return compare("less_equal", prim::less_equal, x, y);
}
Tensor greater(const Operand& x, const Operand& y) {
  return compare("greater", prim::less, x, y, /*swapped=*/true);
}
Tensor greater_equal(const Operand& x, const Operand& y) {
  return compare("greater_equal", prim::less_equal, x, y, /*swapped=*/true);
}

Tensor logical_and(const Operand& x, const Operand& y) {
  return logical("logical_and", prim::bit_and, x, y);
}
Tensor logical_or(const Operand& x, const Operand& y) {
  return logical("logical_or", prim::bit_or, x, y);
}
Tensor logical_xor(const Operand& x, const Operand& y) {
  return logical("logical_xor", prim::bit_xor, x, y);
}
Tensor bitwise_and(const Operand& x, const Operand& y) {
  return bitwise("bitwise_and", prim::bit_and, x, y);
}
Tensor bitwise_or(const Operand& x, const Operand& y) {
  return bitwise("bitwise_or", prim::bit_or, x, y);
}
Tensor bitwise_xor(const Operand& x, const Operand& y) {
  return bitwise("bitwise_xor", prim::bit_xor, x, y);
}

Tensor clamp(const Input& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  const OpScope scope("clamp", x);
  if (!min && !max) ops::fail(ErrorKind::argument, "at least one of min and max must be given");
  const Operand self = x;
  const std::initializer_list<const Operand*> all = {&self, min ? &*min : &self,
                                                     max ? &*max : &self};
  const DType type = ops::result_type(all);
  const Shape shape = ops::broadcast_shape(all);
  const auto prepared = [&](const Operand& operand) {
    if (const std::optional<Scalar>& number = operand.scalar()) ops::require_fit(*number, type);
    return ops::operand_as(operand, type, arithmetic_type(type), shape);
  };
  std::vector<Expr> operands = {prepared(self)};
  if (min) operands.push_back(prepared(*min));
  if (max) operands.push_back(prepared(*max));
  return to_tensor(Expr({prim::clamp, ir::Clamp{min.has_value(), max.has_value()}}, operands),
                   type);
}

Tensor where(const Input& condition, const Operand& x, const Operand& y) {
  const OpScope scope("where", condition);
  return to_tensor(choose(condition, x, y, ops::result_type({&x, &y})));
}

Tensor masked_fill(const Input& x, const Tensor& mask, const Operand& value) {
  const OpScope scope("masked_fill", x);
  const DType type = ops::View::of(x).dtype;
  ops::require_single(value, type);
  return to_tensor(choose(mask, value, x, type));
}

}  // namespace lt
