#include <lt/ops/elementwise.h>

#include <numbers>

#include "ops/arguments.h"
#include "ops/special.h"

namespace lt {

using ops::Expr;
using ops::Op;

namespace {

template <class Formula>
Tensor activation(std::string_view name, const Input& x, const Formula& formula) {
  const ops::Call call(name, x);
  ops::require_real(x);
  return formula(Expr::widened(x)).tensor(x.dtype());
}

Expr option(Real value, const Expr& like) {
  return Expr::argument(value.value(), like.dtype(), like.shape());
}

/// x / (1 + e^t), which unlike a product with the sigmoid of -t rounds once.
Expr gated(const Expr& x, const Expr& t) { return x / (apply(Op::exp, t) + x.like(1)); }

/// x + 3, kept in [0, 6].
Expr ramp(const Expr& x) {
  return apply(Op::min, x.like(6), apply(Op::max, x.like(0), x + x.like(3)));
}

}  // namespace

Tensor sigmoid(const Input& x) {
  const ops::Call call("sigmoid", x);
  return activation("sigmoid", x.to(ops::as_real(x.dtype())), [](const Expr& v) {
    // With an exponent that is never positive, tiny results are not lost to an overflow.
    const Expr small = apply(Op::exp, -apply(Op::abs, v));
    return select(v < v.like(0), small, v.like(1)) / (small + v.like(1));
  });
}

Tensor silu(const Input& x) {
  return activation("silu", x, [](const Expr& v) { return gated(v, -v); });
}

Tensor gelu(const Input& x, Approximate approximate) {
  return activation("gelu", x, [&](const Expr& v) {
    if (approximate == Approximate::tanh) {
      // (1 + tanh(u)) / 2 = 1 / (1 + e^-2u), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
      constexpr double kSlope = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      return gated(v, v * apply(Op::fma, v * v, v.like(kSlope * 0.044715), v.like(kSlope)));
    }
    const Expr error = apply(Op::erf, v * v.like(std::numbers::sqrt2 / 2));
    return v * apply(Op::fma, error, v.like(0.5), v.like(0.5));
  });
}

Tensor mish(const Input& x) {
  return activation("mish", x,
                    [](const Expr& v) { return v * apply(Op::tanh, log1p(apply(Op::exp, v))); });
}

Tensor hardswish(const Input& x) {
  return activation("hardswish", x, [](const Expr& v) { return v * (ramp(v) / v.like(6)); });
}

Tensor hardsigmoid(const Input& x) {
  return activation("hardsigmoid", x, [](const Expr& v) { return ramp(v) / v.like(6); });
}

Tensor leaky_relu(const Input& x, Real negative_slope) {
  return activation("leaky_relu", x, [&](const Expr& v) {
    return select(v.like(0) < v, v, v * option(negative_slope, v));
  });
}

Tensor elu(const Input& x, Real alpha) {
  return activation("elu", x, [&](const Expr& v) {
    return select(v.like(0) < v, v, expm1(v) * option(alpha, v));
  });
}

Tensor softplus(const Input& x, Real beta, Real threshold) {
  return activation("softplus", x, [&](const Expr& v) {
    const Expr steepness = option(beta, v);
    const Expr scaled = v * steepness;
    return select(option(threshold, v) < scaled, v, log1p(apply(Op::exp, scaled)) / steepness);
  });
}

}  // namespace lt
