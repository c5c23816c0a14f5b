#include "ir/primitives/special.h"

#include <numbers>

#include "ir/graph/expr.h"
#include "ir/primitives/nn/activation.h"
#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

using std::numbers::pi;

Expr magnitude(const Expr& x) { return apply(prim::abs, x); }

/// The reciprocal tells the two zeros apart.
Expr is_negative(const Expr& x) { return (x < x.like(0)) | (x.like(1) / x < x.like(0)); }

Expr copysign(const Expr& x, const Expr& y) {
  return select(is_negative(y), -magnitude(x), magnitude(x));
}

/// `small` where `x` is small enough to be squared, and otherwise log(2x), which is exact there.
Expr or_log_of_twice(const Expr& x, const Expr& small) {
  return select(x.like(0x1p28) < x, apply(prim::log, x) + x.like(std::numbers::ln2), small);
}

Expr asinh(const Expr& x) {
  const Expr a = magnitude(x);
  const Expr root = apply(prim::sqrt, a * a + a.like(1));
  return copysign(or_log_of_twice(a, apply(prim::log1p, a + a * a / (root + a.like(1)))), x);
}

Expr acosh(const Expr& x) {
  const Expr t = x - x.like(1);
  return or_log_of_twice(
      x, apply(prim::log1p, t + apply(prim::sqrt, t) * apply(prim::sqrt, x + x.like(1))));
}

Expr atanh(const Expr& x) {
  const Expr a = magnitude(x);
  return copysign(apply(prim::log1p, (a + a) / (a.like(1) - a)) * a.like(0.5), x);
}

/// Halley's method, from Winitzki's estimate, which is within 0.2%.
Expr erfinv(const Expr& x) {
  constexpr double kFit = 0.147;
  const Expr y = magnitude(x);
  const Expr one = y.like(1);
  const Expr logarithm = apply(prim::log1p, -y) + apply(prim::log1p, y);
  const Expr b = y.like(2 / (pi * kFit)) + logarithm * y.like(0.5);
  Expr root = apply(prim::sqrt, apply(prim::sqrt, b * b - logarithm / y.like(kFit)) - b);
  // Near 0 that estimate cancels, and the tangent is better.
  root = select(y < y.like(0.05), y * y.like(0.5 / std::numbers::inv_sqrtpi), root);
  for (int step = 0; step < (x.dtype() == f64 ? 3 : 2); ++step) {
    const Expr excess =
        select(y < y.like(0.5), apply(prim::erf, root) - y, (one - y) - apply(prim::erfc, root));
    const Expr slope = apply(prim::exp, -(root * root)) * y.like(2 * std::numbers::inv_sqrtpi);
    root = root - excess / (slope + root * excess);
  }
  return copysign(select(y == one, infinity_like(y), root), x);
}

/// For x from 1/2 on: Stirling's series, at an argument that the recurrence has raised by 10.
Expr lgamma_of_positive(const Expr& x) {
  constexpr int kShift = 10;
  const Expr is_small = x < x.like(kShift);
  Expr factors = x;
  for (int i = 1; i < kShift; ++i) factors = factors * (x + x.like(i));
  const Expr z = select(is_small, x + x.like(kShift), x);
  const Expr step = z.like(1) / (z * z);
  Expr series = z.like(1.0 / 156);
  for (const double c :
       {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12})
    series = apply(prim::fma, series, step, z.like(c));
  const Expr root = z.like(std::numbers::sqrt2 / std::numbers::inv_sqrtpi);
  return (z - z.like(0.5)) * apply(prim::log, z) - z + series / z +
         apply(prim::log, select(is_small, root / factors, root));
}

/// For |x| up to pi / 2, by Taylor's series. `sin` of an `f64` would call the C library.
Expr sine_of_small(const Expr& x) {
  const Expr square = x * x;
  Expr sum = x.like(1);
  for (int n = 21; n > 1; n -= 2)
    sum = apply(prim::fma, square * x.like(-1.0 / (n * (n - 1))), sum, x.like(1));
  return x * sum;
}

Expr lgamma(const Expr& x) {
  const Expr is_reflected = x < x.like(0.5);
  const Expr direct = lgamma_of_positive(select(is_reflected, x.like(1) - x, x));
  const Expr sine = magnitude(sine_of_small((x - apply(prim::round, x)) * x.like(pi)));
  const Expr value = select(is_reflected, -apply(prim::log, sine / x.like(pi)) - direct, direct);
  return select((x == x.like(1)) | (x == x.like(2)), x.like(0),
                select(magnitude(x) == infinity_like(x), infinity_like(x), value));
}

/// log(1 + e^-|x|).
Expr softness(const Expr& x) { return apply(prim::log1p, apply(prim::exp, -magnitude(x))); }

Expr logsigmoid(const Expr& x) { return apply(prim::min, x.like(0), x) - softness(x); }

Expr logaddexp(const Expr& x, const Expr& y) {
  // Equal infinities have no difference.
  return apply(prim::maximum, x, y) + softness(select(x == y, x.like(0), x - y));
}

Expr hypot(const Expr& x, const Expr& y) {
  const Expr a = magnitude(x);
  const Expr b = magnitude(y);
  const Expr larger = apply(prim::maximum, a, b);
  const Expr ratio = select(a == b, a.like(1), apply(prim::min, a, b) / larger);
  return select((a == infinity_like(a)) | (b == infinity_like(b)), infinity_like(a),
                larger * apply(prim::sqrt, apply(prim::fma, ratio, ratio, a.like(1))));
}

constexpr bool is_double(DType type) { return type == f64; }

}  // namespace
}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive asinh = composite("asinh", uniform<1, is_real>, unary<ir::asinh>);
constexpr Primitive acosh = composite("acosh", uniform<1, is_real>, unary<ir::acosh>);
constexpr Primitive atanh = composite("atanh", uniform<1, is_real>, unary<ir::atanh>);
constexpr Primitive erfinv = composite("erfinv", uniform<1, is_real>, unary<ir::erfinv>);
constexpr Primitive lgamma = composite("lgamma", uniform<1, is_double>, unary<ir::lgamma>);
constexpr Primitive logsigmoid =
    composite("logsigmoid", uniform<1, is_real>, unary<ir::logsigmoid>);
constexpr Primitive hypot = composite("hypot", uniform<2, is_real>, binary<ir::hypot>);
constexpr Primitive logaddexp = composite("logaddexp", uniform<2, is_real>, binary<ir::logaddexp>);
constexpr Primitive copysign = composite("copysign", uniform<2, is_real>, binary<ir::copysign>);

}  // namespace lt::prim
