// Element-wise operators of one tensor.

#include <lt/ops/elementwise.h>

#include <numbers>

#include "ops/arguments.h"

namespace lt {

using ops::apply;
using ops::Call;
using ops::Expr;
using ops::Op;

namespace {

/// An operator whose result is real: integers give `f32`.
template <class Formula>
Tensor real(std::string_view name, const Input& input, const Formula& formula) {
  const Call call(name, input);
  const Expr x = Expr::of(input);
  const DType type = ops::as_real(x.dtype());
  return formula(x.to(ir::arithmetic_type(type))).tensor(type);
}

/// An operator that keeps the type of a number.
template <class Formula>
Tensor numeric(std::string_view name, const Input& input, const Formula& formula) {
  const Call call(name, input);
  const Expr x = Expr::widened(input);
  ops::reject_boolean(input.dtype());
  return formula(x).tensor(input.dtype());
}

auto just(Op op) {
  return [op](const Expr& x) { return apply(op, x); };
}

auto rounded(Op op) {
  return [op](const Expr& x) { return is_floating(x.dtype()) ? apply(op, x) : x; };
}

/// x / (1 + e^t), which unlike a product with the sigmoid of -t rounds once.
Expr gated(const Expr& x, const Expr& t) { return x / (apply(Op::exp, t) + x.like(1)); }

}  // namespace

Tensor abs(const Input& x) { return numeric("abs", x, just(Op::abs)); }
Tensor neg(const Input& x) { return numeric("neg", x, just(Op::neg)); }
Tensor floor(const Input& x) { return numeric("floor", x, rounded(Op::floor)); }
Tensor ceil(const Input& x) { return numeric("ceil", x, rounded(Op::ceil)); }
Tensor round(const Input& x) { return numeric("round", x, rounded(Op::round)); }
Tensor trunc(const Input& x) { return numeric("trunc", x, rounded(Op::trunc)); }
Tensor sqrt(const Input& x) { return real("sqrt", x, just(Op::sqrt)); }
Tensor exp(const Input& x) { return real("exp", x, just(Op::exp)); }
Tensor log(const Input& x) { return real("log", x, just(Op::log)); }
Tensor tanh(const Input& x) { return real("tanh", x, just(Op::tanh)); }
Tensor erf(const Input& x) { return real("erf", x, just(Op::erf)); }

Tensor relu(const Input& x) {
  return numeric("relu", x, [](const Expr& v) { return apply(Op::max, v.like(0), v); });
}

Tensor square(const Input& x) {
  const Call call("square", x);
  const Expr elements = Expr::of(x);
  const DType type = elements.dtype() == boolean ? i64 : elements.dtype();
  const Expr v = elements.to(ir::arithmetic_type(type));
  return (v * v).tensor(type);
}

Tensor reciprocal(const Input& x) {
  return real("reciprocal", x, [](const Expr& v) { return v.like(1) / v; });
}

Tensor rsqrt(const Input& x) {
  return real("rsqrt", x, [](const Expr& v) { return v.like(1) / apply(Op::sqrt, v); });
}

Tensor sigmoid(const Input& x) {
  return real("sigmoid", x, [](const Expr& v) { return gated(v.like(1), -v); });
}

Tensor silu(const Input& x) {
  const Call call("silu", x);
  ops::require_real(x);
  const Expr v = Expr::widened(x);
  return gated(v, -v).tensor(x.dtype());
}

Tensor gelu(const Input& x, Approximate approximate) {
  const Call call("gelu", x);
  ops::require_real(x);
  const Expr v = Expr::widened(x);
  if (approximate == Approximate::tanh) {
    // (1 + tanh(u)) / 2 = 1 / (1 + e^-2u), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
    constexpr double kSlope = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return gated(v, v * apply(Op::fma, v * v, v.like(kSlope * 0.044715), v.like(kSlope)))
        .tensor(x.dtype());
  }
  const Expr error = apply(Op::erf, v * v.like(std::numbers::sqrt2 / 2));
  return (v * apply(Op::fma, error, v.like(0.5), v.like(0.5))).tensor(x.dtype());
}

Tensor isnan(const Input& x) {
  const Call call("isnan", x);
  const Expr v = Expr::widened(x);
  return apply(Op::ne, v, v).tensor();
}

Tensor logical_not(const Input& x) {
  const Call call("logical_not", x);
  const Expr v = Expr::of(x).to(boolean);
  return (v ^ v.like(true)).tensor();
}

Tensor bitwise_not(const Input& x) {
  const Call call("bitwise_not", x);
  const DType type = ops::View::of(x).dtype;
  if (type == boolean) return logical_not(x);
  if (is_floating(type))
    ops::fail(ErrorKind::type, "the type must be an integer or bool, but got " + ops::describe(x));
  const Expr v = Expr::widened(x);
  return (v ^ v.like(-1)).tensor(type);
}

Tensor to(const Input& x, DType dtype) {
  const Call call("to", x);
  runtime::check_limits(dtype, {});
  return ops::View::of(x).dtype == dtype ? Tensor(x) : Expr::of(x).tensor(dtype);
}

}  // namespace lt
