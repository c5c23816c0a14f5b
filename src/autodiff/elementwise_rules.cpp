// At a kink or a tie, each rule makes PyTorch's choice.

#include <array>
#include <numbers>

#include "autodiff/rules.h"
#include "ir/primitives/nn/activation.h"
#include "ir/primitives/special.h"

namespace lt::autodiff {
namespace {

using namespace std::numbers;  // NOLINT(google-build-using-namespace): constants.

Expr exp_of(const Expr& x) { return apply(prim::exp, x); }
Expr root_of(const Expr& x) { return apply(prim::sqrt, x); }
Expr sigmoid_of(const Expr& x) { return apply(prim::sigmoid, x); }
Expr operator*(const Expr& x, double number) { return x * x.like(number); }
Expr operator+(const Expr& x, double number) { return x + x.like(number); }
Expr operator-(double number, const Expr& x) { return x.like(number) - x; }

/// For a function of one operand: its cotangent from that of the result, the operand and the
/// result.
template <Expr (*Formula)(const Expr& g, const Expr& x, const Expr& y)>
void unary(const Node& node) {
  node.add(0, Formula(node.cotangent(), node[0], node.result()));
}

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): a row is one line, which reads like its formula.
#define LT_UNARY(name, formula)                                                 \
  Rule {                                                                        \
    &prim::name, unary<+[](const Expr& g, [[maybe_unused]] const Expr& x,       \
                           [[maybe_unused]] const Expr& y) { return formula; }> \
  }

/// As PyTorch has it for `f64` too.
constexpr double kSixth = 1.0F / 6;

void constant(const Node& /*node*/) {}

/// The logarithmic derivative of the gamma function, of an `f64`: its asymptotic series, at an
/// argument that the reflection and the recurrence have raised.
Expr digamma(const Expr& x) {
  const Expr is_reflected = x < x.like(0.5);
  Expr z = select(is_reflected, 1 - x, x);
  Expr sum = x.like(0);
  for (int i = 0; i < 10; ++i, z = z + 1) sum = sum - z.like(1) / z;
  const Expr step = z.like(1) / (z * z);
  Expr series = z.like(1.0 / 12);
  for (const double c : {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = series * step + c;
  sum = sum + apply(prim::log, z) - z.like(0.5) / z - series * step;
  const Expr angle = select(is_reflected, x - apply(prim::round, x), x.like(0.5)) * pi;
  return sum - zero_unless(is_reflected, x.like(pi) / apply(prim::tan, angle));
}

Expr silu_slope(const Expr& x) {
  const Expr s = sigmoid_of(x);
  return s * (x * (1 - s) + 1);
}

Expr mish_slope(const Expr& x) {
  const Expr t = apply(prim::tanh, apply(prim::log1p, exp_of(x)));
  return t + x * sigmoid_of(x) * (1 - t * t);
}

Expr hardswish_cotangent(const Expr& g, const Expr& x) {
  return zero_where(x <= x.like(-3), select(x < x.like(3), g * (x * (1.0 / 3) + 0.5), g));
}

void gelu(const Node& node) {
  const Expr& x = node[0];
  if (node.as<ir::Gelu>().tanh_approximation) {
    constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi;
    const Expr s = sigmoid_of(x * ((x * x) * (kSlope * 0.044715) + kSlope));
    const Expr inner = (x * x) * (kSlope * 3 * 0.044715) + kSlope;
    return node.add(0, node.cotangent() * (s + x * s * (1 - s) * inner));
  }
  const Expr below = apply(prim::erf, x * (sqrt2 / 2)) * 0.5 + 0.5;
  node.add(0, node.cotangent() * (below + x * exp_of((x * x) * -0.5) * (inv_sqrtpi / sqrt2)));
}

void leaky_relu(const Node& node) {
  const Expr& g = node.cotangent();
  node.add(0, select(g.like(0) < node[0], g, g * g.like(node.as<ir::NegativeSlope>().slope)));
}

void elu(const Node& node) {
  const Expr& g = node.cotangent();
  const Expr is_negative = node[0] <= g.like(0);
  const Expr slope =
      exp_of(zero_unless(is_negative, node[0])) * g.like(node.as<ir::NegativeSlope>().slope);
  node.add(0, select(is_negative, g * slope, g));
}

void softplus(const Node& node) {
  const auto& [beta, threshold] = node.as<ir::Softplus>();
  const Expr& g = node.cotangent();
  const Expr scaled = node[0] * g.like(beta);
  node.add(0, select(g.like(threshold) < scaled, g, g * sigmoid_of(scaled)));
}

void cast(const Node& node) { node.add(0, node.cotangent().to(node[0].dtype())); }

/// Gives the cotangent to operand `first` where the condition holds, and else to the next.
void split(const Node& node, const Expr& condition, std::size_t first) {
  node.add(first, zero_unless(condition, node.cotangent()));
  node.add(first + 1, zero_where(condition, node.cotangent()));
}

void binary(const Node& node, const Expr& by_first, const Expr& by_second) {
  node.add(0, node.cotangent() * by_first);
  node.add(1, node.cotangent() * by_second);
}

void add(const Node& node) {
  node.add(0, node.cotangent());
  node.add(1, node.cotangent());
}

void sub(const Node& node) {
  node.add(0, node.cotangent());
  node.add(1, -node.cotangent());
}

void div(const Node& node) {
  node.add(0, node.cotangent() / node[1]);
  node.add(1, -node.cotangent() * (node.result() / node[1]));
}

void rem(const Node& node) {
  node.add(0, node.cotangent());
  node.add(1, -node.cotangent() * apply(prim::round, (node[0] - node.result()) / node[1]));
}

void fma(const Node& node) {
  binary(node, node[1], node[0]);
  node.add(2, node.cotangent());
}

void pow(const Node& node) {
  const Expr& x = node[0];
  const Expr& y = node[1];
  const Expr& g = node.cotangent();
  node.add(0, zero_where(is_zero(y), g * (y * apply(prim::pow, x, y + -1))));
  node.add(1, g * zero_where(is_zero(x) & (y.like(0) <= y), node.result() * apply(prim::log, x)));
}

void atan2(const Node& node) {
  const Expr squares = nonzero_or_one(node[0] * node[0] + node[1] * node[1]);
  binary(node, node[1] / squares, -node[0] / squares);
}

/// Equal operands share the cotangent.
template <bool IsMaximum>
void extreme(const Node& node) {
  const Expr& g = node.cotangent();
  const Expr share = select(node[0] == node[1], g * 0.5, g);
  node.add(IsMaximum ? 0 : 1, zero_where(node[0] < node[1], share));
  node.add(IsMaximum ? 1 : 0, zero_where(node[1] < node[0], share));
}

void clamp(const Node& node) {
  const auto& [has_min, has_max, is_flat_at_bounds] = node.as<ir::Clamp>();
  const Expr& x = node[0];
  const Expr& g = node.cotangent();
  const Expr low = has_min ? node[1] : -infinity_like(x);
  const Expr high = has_max ? node.operands().back() : infinity_like(x);
  node.add(0, is_flat_at_bounds ? zero_where((x <= low) | (high <= x), g)
                                : zero_unless((low <= x) & (x <= high), g));
  if (has_min) node.add(1, zero_unless((x < low) & (low < high), g));
  if (has_max) node.add(node.operands().size() - 1, zero_unless((high < x) | (high < low), g));
}

constexpr std::array kRules = {
    LT_UNARY(neg, -g),
    LT_UNARY(abs, g* sign_of(x)),
    LT_UNARY(expect, g),
    LT_UNARY(sqrt, g / (y * 2)),
    LT_UNARY(exp, g* y),
    LT_UNARY(exp2, g* y* ln2),
    LT_UNARY(expm1, g*(y + 1)),
    LT_UNARY(log, g / x),
    LT_UNARY(log2, g / (x * ln2)),
    LT_UNARY(log10, g / (x * ln10)),
    LT_UNARY(log1p, g / (x + 1)),
    LT_UNARY(sin, g* apply(prim::cos, x)),
    LT_UNARY(cos, -g* apply(prim::sin, x)),
    LT_UNARY(tan, g*(y* y + 1)),
    LT_UNARY(asin, g / root_of(1 - x * x)),
    LT_UNARY(acos, -g / root_of(1 - x * x)),
    LT_UNARY(atan, g / (x * x + 1)),
    LT_UNARY(sinh, g* apply(prim::cosh, x)),
    LT_UNARY(cosh, g* apply(prim::sinh, x)),
    LT_UNARY(tanh, g * (1 - y * y)),
    LT_UNARY(asinh, g / root_of(x * x + 1)),
    LT_UNARY(acosh, g / root_of(x * x + -1)),
    LT_UNARY(atanh, g / (1 - x * x)),
    LT_UNARY(erf, g* exp_of(-(x* x)) * (2 * inv_sqrtpi)),
    LT_UNARY(erfc, g* exp_of(-(x* x)) * (-2 * inv_sqrtpi)),
    LT_UNARY(erfinv, g* exp_of(y* y) * (0.5 / inv_sqrtpi)),
    LT_UNARY(lgamma, g* digamma(x)),
    LT_UNARY(relu, zero_where(y <= y.like(0), g)),
    LT_UNARY(sigmoid, g*(y * (1 - y))),
    LT_UNARY(logsigmoid, g* sigmoid_of(-x)),
    LT_UNARY(silu, g* silu_slope(x)),
    LT_UNARY(mish, g* mish_slope(x)),
    LT_UNARY(hardswish, hardswish_cotangent(g, x)),
    LT_UNARY(hardsigmoid, zero_unless((x.like(-3) < x) & (x < x.like(3)), g* kSixth)),
    LT_UNARY(copysign, g* sign_of(x) * sign_of(y)),
    Rule{&prim::floor, constant},
    Rule{&prim::ceil, constant},
    Rule{&prim::trunc, constant},
    Rule{&prim::round, constant},
    Rule{&prim::gelu, gelu},
    Rule{&prim::leaky_relu, leaky_relu},
    Rule{&prim::elu, elu},
    Rule{&prim::softplus, softplus},
    Rule{&prim::cast, cast},
    Rule{&prim::add, add},
    Rule{&prim::sub, sub},
    Rule{&prim::mul, [](const Node& n) { binary(n, n[1], n[0]); }},
    Rule{&prim::div, div},
    Rule{&prim::rem, rem},
    Rule{&prim::fma, fma},
    Rule{&prim::pow, pow},
    Rule{&prim::atan2, atan2},
    Rule{&prim::hypot, [](const Node& n) { binary(n, n[0] / n.result(), n[1] / n.result()); }},
    Rule{&prim::logaddexp,
         [](const Node& n) { binary(n, sigmoid_of(n[0] - n[1]), sigmoid_of(n[1] - n[0])); }},
    Rule{&prim::select, [](const Node& n) { split(n, n[0], 1); }},
    Rule{&prim::min, [](const Node& n) { split(n, n[0] < n[1], 0); }},
    Rule{&prim::max, [](const Node& n) { split(n, n[1] < n[0], 0); }},
    Rule{&prim::maximum, extreme<true>},
    Rule{&prim::minimum, extreme<false>},
    Rule{&prim::clamp, clamp},
};

#undef LT_UNARY

}  // namespace

std::span<const Rule> elementwise_rules() { return kRules; }

}  // namespace lt::autodiff
