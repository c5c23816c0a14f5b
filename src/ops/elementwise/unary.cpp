// Element-wise operators of one tensor.

#include <lt/ops/elementwise.h>

#include "ir/primitives/nn/activation.h"
#include "ir/primitives/special.h"
#include "ops/arguments.h"

namespace lt {

using ops::Expr;
using ops::expr_of;
using ops::Op;
using ops::OpScope;
using ops::to_tensor;
using ops::widened;

namespace {

/// An operator whose result is real: integers give `f32`.
template <class Formula>
Tensor real(std::string_view name, const Input& input, const Formula& formula) {
  const OpScope scope(name, input);
  const Expr x = expr_of(input);
  const DType type = ops::as_real(x.dtype());
  return to_tensor(formula(x.to(arithmetic_type(type))), type);
}

/// An operator that keeps the type of a number.
template <class Formula>
Tensor numeric(std::string_view name, const Input& input, const Formula& formula) {
  const OpScope scope(name, input);
  const Expr x = widened(input);
  ops::reject_boolean(input.dtype());
  return to_tensor(formula(x), input.dtype());
}

auto just(Op op) {
  return [op](const Expr& x) { return apply(op, x); };
}

auto rounded(Op op) {
  return [op](const Expr& x) { return is_floating(x.dtype()) ? apply(op, x) : x; };
}

}  // namespace

Tensor abs(const Input& x) { return numeric("abs", x, just(prim::abs)); }
Tensor neg(const Input& x) { return numeric("neg", x, just(prim::neg)); }
Tensor floor(const Input& x) { return numeric("floor", x, rounded(prim::floor)); }
Tensor ceil(const Input& x) { return numeric("ceil", x, rounded(prim::ceil)); }
Tensor round(const Input& x) { return numeric("round", x, rounded(prim::round)); }
Tensor trunc(const Input& x) { return numeric("trunc", x, rounded(prim::trunc)); }
Tensor sqrt(const Input& x) { return real("sqrt", x, just(prim::sqrt)); }
Tensor exp(const Input& x) { return real("exp", x, just(prim::exp)); }
Tensor log(const Input& x) { return real("log", x, just(prim::log)); }
Tensor exp2(const Input& x) { return real("exp2", x, just(prim::exp2)); }
Tensor log2(const Input& x) { return real("log2", x, just(prim::log2)); }
Tensor log10(const Input& x) { return real("log10", x, just(prim::log10)); }
Tensor sin(const Input& x) { return real("sin", x, just(prim::sin)); }
Tensor cos(const Input& x) { return real("cos", x, just(prim::cos)); }
Tensor tan(const Input& x) { return real("tan", x, just(prim::tan)); }
Tensor asin(const Input& x) { return real("asin", x, just(prim::asin)); }
Tensor acos(const Input& x) { return real("acos", x, just(prim::acos)); }
Tensor atan(const Input& x) { return real("atan", x, just(prim::atan)); }
Tensor sinh(const Input& x) { return real("sinh", x, just(prim::sinh)); }
Tensor cosh(const Input& x) { return real("cosh", x, just(prim::cosh)); }
Tensor erfc(const Input& x) { return real("erfc", x, just(prim::erfc)); }
Tensor expm1(const Input& x) { return real("expm1", x, just(prim::expm1)); }
Tensor log1p(const Input& x) { return real("log1p", x, just(prim::log1p)); }
Tensor tanh(const Input& x) { return real("tanh", x, just(prim::tanh)); }
Tensor erf(const Input& x) { return real("erf", x, just(prim::erf)); }

Tensor asinh(const Input& x) { return real("asinh", x, just(prim::asinh)); }
Tensor acosh(const Input& x) { return real("acosh", x, just(prim::acosh)); }
Tensor atanh(const Input& x) { return real("atanh", x, just(prim::atanh)); }
Tensor erfinv(const Input& x) { return real("erfinv", x, just(prim::erfinv)); }

Tensor lgamma(const Input& x) {
  return real("lgamma", x, [](const Expr& v) { return apply(prim::lgamma, v.to(f64)); });
}

Tensor logit(const Input& x, std::optional<Real> eps) {
  return real("logit", x, [&](Expr v) {
    if (eps) {
      const Expr low = Expr::argument(eps->value(), v.dtype(), v.shape());
      v = select(v < low, low, apply(prim::min, v.like(1) - low, v));
    }
    return apply(prim::log, v / (v.like(1) - v));
  });
}

Tensor relu(const Input& x) { return numeric("relu", x, just(prim::relu)); }

Tensor square(const Input& x) {
  const OpScope scope("square", x);
  const Expr elements = expr_of(x);
  const DType type = elements.dtype() == boolean ? i64 : elements.dtype();
  const Expr v = elements.to(arithmetic_type(type));
  return to_tensor(v * v, type);
}

Tensor reciprocal(const Input& x) {
  return real("reciprocal", x, [](const Expr& v) { return v.like(1) / v; });
}

Tensor rsqrt(const Input& x) {
  return real("rsqrt", x, [](const Expr& v) { return v.like(1) / apply(prim::sqrt, v); });
}

Tensor isnan(const Input& x) {
  const OpScope scope("isnan", x);
  const Expr v = widened(x);
  return to_tensor(apply(prim::ne, v, v));
}

Tensor isinf(const Input& x) {
  const OpScope scope("isinf", x);
  const Expr v = widened(x).to(arithmetic_type(ops::as_real(x.dtype())));
  return to_tensor(apply(prim::abs, v) == infinity_like(v));
}

Tensor isfinite(const Input& x) {
  const OpScope scope("isfinite", x);
  return !(isnan(x) | isinf(x));
}

Tensor sign(const Input& x) {
  const OpScope scope("sign", x);
  const Expr v = widened(x);
  return to_tensor((v.like(0) < v).to(v.dtype()) - (v < v.like(0)).to(v.dtype()), x.dtype());
}

Tensor nan_to_num(const Input& x, Real nan, std::optional<Real> posinf,
                  std::optional<Real> neginf) {
  const OpScope scope("nan_to_num", x);
  const Expr v = widened(x);
  if (!is_floating(x.dtype())) return to_tensor(v, x.dtype());
  const auto number = [&](Real value) {
    return Expr::argument(value.value(), v.dtype(), v.shape());
  };
  const double most = largest(x.dtype());
  const Expr finite = select(v == infinity_like(v), number(posinf.value_or(most)),
                             select(v == -infinity_like(v), number(neginf.value_or(-most)), v));
  return to_tensor(select(apply(prim::ne, v, v), number(nan), finite), x.dtype());
}

Tensor logical_not(const Input& x) {
  const OpScope scope("logical_not", x);
  const Expr v = expr_of(x).to(boolean);
  return to_tensor(v ^ v.like(true));
}

Tensor bitwise_not(const Input& x) {
  const OpScope scope("bitwise_not", x);
  const DType type = ops::View::of(x).dtype;
  if (type == boolean) return logical_not(x);
  if (is_floating(type))
    ops::fail(ErrorKind::type, "the type must be an integer or bool, but got " + ops::describe(x));
  const Expr v = widened(x);
  return to_tensor(v ^ v.like(-1), type);
}

Tensor to(const Input& x, DType dtype) {
  const OpScope scope("to", x);
  record::check_limits(dtype, {});
  return ops::View::of(x).dtype == dtype ? Tensor(x) : to_tensor(expr_of(x), dtype);
}

}  // namespace lt
