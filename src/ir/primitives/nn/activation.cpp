#include "ir/primitives/nn/activation.h"

#include <numbers>

#include "ir/graph/expr.h"
#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

Expr relu(const Expr& x) { return apply(prim::max, x.like(0), x); }

Expr sigmoid(const Expr& x) {
  // With an exponent that is never positive, tiny results are not lost to an overflow.
  const Expr small = apply(prim::exp, -apply(prim::abs, x));
  return select(x < x.like(0), small, x.like(1)) / (small + x.like(1));
}

/// x / (1 + e^t), which unlike a product with the sigmoid of -t rounds once.
Expr gated(const Expr& x, const Expr& t) { return x / (apply(prim::exp, t) + x.like(1)); }

Expr silu(const Expr& x) { return gated(x, -x); }

// Both divide out the rounding error of a value near 1, as Kahan showed.
Expr log1p(const Expr& x) {
  const Expr u = x + x.like(1);
  return select((u == x.like(1)) | (u == infinity_like(x)), x,
                apply(prim::log, u) * (x / (u - x.like(1))));
}

Expr expm1(const Expr& x) {
  const Expr u = apply(prim::exp, x);
  const Expr rough = u - x.like(1);
  return select(u == x.like(1), x,
                select(apply(prim::abs, x) < x.like(1), rough * (x / apply(prim::log, u)), rough));
}

Expr mish(const Expr& x) { return x * apply(prim::tanh, log1p(apply(prim::exp, x))); }

Expr hardsigmoid(const Expr& x) {
  return apply(prim::min, x.like(6), apply(prim::max, x.like(0), x + x.like(3))) / x.like(6);
}

Expr hardswish(const Expr& x) { return x * hardsigmoid(x); }

std::optional<Expr> gelu(const Operation& operation, Operands in) {
  const Expr& x = in[0];
  if (operation.as<Gelu>().tanh_approximation) {
    // (1 + tanh(u)) / 2 = 1 / (1 + e^-2u), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
    constexpr double kSlope = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return gated(x, x * apply(prim::fma, x * x, x.like(kSlope * 0.044715), x.like(kSlope)));
  }
  const Expr error = apply(prim::erf, x * x.like(std::numbers::sqrt2 / 2));
  return x * apply(prim::fma, error, x.like(0.5), x.like(0.5));
}

std::optional<Expr> leaky_relu(const Operation& operation, Operands in) {
  const Expr& x = in[0];
  return select(x.like(0) < x, x, x * x.like(operation.as<NegativeSlope>().slope));
}

std::optional<Expr> elu(const Operation& operation, Operands in) {
  const Expr& x = in[0];
  return select(x.like(0) < x, x, expm1(x) * x.like(operation.as<NegativeSlope>().slope));
}

std::optional<Expr> softplus(const Operation& operation, Operands in) {
  const auto& [beta, threshold] = operation.as<Softplus>();
  const Expr& x = in[0];
  const Expr steepness = x.like(beta);
  const Expr scaled = x * steepness;
  return select(x.like(threshold) < scaled, x, log1p(apply(prim::exp, scaled)) / steepness);
}

/// `choice` is `prim::min` or `prim::max`, which give their second operand if either is NaN.
Expr extreme(Op choice, const Expr& x, const Expr& y) {
  const Expr chosen = apply(choice, x, y);
  return is_floating(x.dtype()) ? select(apply(prim::ne, x, x), x, chosen) : chosen;
}

template <const Primitive& Choice>
std::optional<Expr> extreme_of_two(const Operation& /*operation*/, Operands in) {
  return extreme(Choice, in[0], in[1]);
}

TensorType clamp_rule(const Operation& operation, OperandTypes operands) {
  const auto& [has_min, has_max, is_flat_at_bounds] = operation.as<Clamp>();
  return has_min && has_max ? uniform<3, is_number>(operation, operands)
                            : uniform<2, is_number>(operation, operands);
}

std::optional<Expr> clamp(const Operation& operation, Operands in) {
  const auto& [has_min, has_max, is_flat_at_bounds] = operation.as<Clamp>();
  const Expr raised = has_min ? extreme(prim::max, in[1], in[0]) : in[0];
  return has_max ? extreme(prim::min, in.back(), raised) : raised;
}

constexpr auto kOneReal = uniform<1, is_real>;

}  // namespace
}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive relu = composite("relu", uniform<1, is_number>, unary<ir::relu>);
constexpr Primitive sigmoid = composite("sigmoid", kOneReal, unary<ir::sigmoid>);
constexpr Primitive silu = composite("silu", kOneReal, unary<ir::silu>);
constexpr Primitive mish = composite("mish", kOneReal, unary<ir::mish>);
constexpr Primitive hardswish = composite("hardswish", kOneReal, unary<ir::hardswish>);
constexpr Primitive hardsigmoid = composite("hardsigmoid", kOneReal, unary<ir::hardsigmoid>);
constexpr Primitive log1p = composite("log1p", kOneReal, unary<ir::log1p>);
constexpr Primitive expm1 = composite("expm1", kOneReal, unary<ir::expm1>);
constexpr Primitive gelu = composite("gelu", kOneReal, ir::gelu);
constexpr Primitive leaky_relu = composite("leaky_relu", kOneReal, ir::leaky_relu);
constexpr Primitive elu = composite("elu", kOneReal, ir::elu);
constexpr Primitive softplus = composite("softplus", kOneReal, ir::softplus);

constexpr Primitive maximum =
    composite("maximum", uniform<2, is_number>, extreme_of_two<prim::max>);
constexpr Primitive minimum =
    composite("minimum", uniform<2, is_number>, extreme_of_two<prim::min>);
constexpr Primitive clamp = composite("clamp", clamp_rule, ir::clamp);

}  // namespace lt::prim
