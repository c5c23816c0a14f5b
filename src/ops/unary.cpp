// Element-wise operators of one tensor.

#include <lt/ops/elementwise.h>

#include "ops/arguments.h"
#include "ops/special.h"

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
Tensor exp2(const Input& x) { return real("exp2", x, just(Op::exp2)); }
Tensor log2(const Input& x) { return real("log2", x, just(Op::log2)); }
Tensor log10(const Input& x) { return real("log10", x, just(Op::log10)); }
Tensor sin(const Input& x) { return real("sin", x, just(Op::sin)); }
Tensor cos(const Input& x) { return real("cos", x, just(Op::cos)); }
Tensor tan(const Input& x) { return real("tan", x, just(Op::tan)); }
Tensor asin(const Input& x) { return real("asin", x, just(Op::asin)); }
Tensor acos(const Input& x) { return real("acos", x, just(Op::acos)); }
Tensor atan(const Input& x) { return real("atan", x, just(Op::atan)); }
Tensor sinh(const Input& x) { return real("sinh", x, just(Op::sinh)); }
Tensor cosh(const Input& x) { return real("cosh", x, just(Op::cosh)); }
Tensor erfc(const Input& x) { return real("erfc", x, just(Op::erfc)); }
Tensor expm1(const Input& x) { return real("expm1", x, ops::expm1); }
Tensor log1p(const Input& x) { return real("log1p", x, ops::log1p); }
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

Tensor isnan(const Input& x) {
  const Call call("isnan", x);
  const Expr v = Expr::widened(x);
  return apply(Op::ne, v, v).tensor();
}

Tensor isinf(const Input& x) {
  const Call call("isinf", x);
  const Expr v = Expr::widened(x).to(ir::arithmetic_type(ops::as_real(x.dtype())));
  return (apply(Op::abs, v) == infinity_like(v)).tensor();
}

Tensor isfinite(const Input& x) {
  const Call call("isfinite", x);
  return !(isnan(x) | isinf(x));
}

Tensor sign(const Input& x) {
  const Call call("sign", x);
  const Expr v = Expr::widened(x);
  return ((v.like(0) < v).to(v.dtype()) - (v < v.like(0)).to(v.dtype())).tensor(x.dtype());
}

Tensor nan_to_num(const Input& x, Real nan, std::optional<Real> posinf,
                  std::optional<Real> neginf) {
  const Call call("nan_to_num", x);
  const Expr v = Expr::widened(x);
  if (!is_floating(x.dtype())) return v.tensor(x.dtype());
  const auto number = [&](Real value) {
    return Expr::argument(value.value(), v.dtype(), v.shape());
  };
  const double most = ops::largest(x.dtype());
  const Expr finite = select(v == infinity_like(v), number(posinf.value_or(most)),
                             select(v == -infinity_like(v), number(neginf.value_or(-most)), v));
  return select(apply(Op::ne, v, v), number(nan), finite).tensor(x.dtype());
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
