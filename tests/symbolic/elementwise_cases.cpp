#include "symbolic/case.h"

namespace lt::test::symbolic {

void elementwise_cases(Table& table) {
  table.on(
      {reals(2, N)},
      {SAME({abs(x), neg(x), sign(x), square(x), reciprocal(x)}), SAME({sqrt(x), rsqrt(x)}),
       SAME({exp(x), exp2(x), expm1(x)}), SAME({log(x), log2(x), log10(x), log1p(x)}),
       SAME({sin(x), cos(x), tan(x)}), SAME({asin(x), acos(x), atan(x)}),
       SAME({sinh(x), cosh(x), tanh(x)}), SAME({erf(x), erfc(x), sigmoid(x)}),
       SAME({asinh(x), acosh(x), atanh(x)}), SAME({erfinv(x), lgamma(x)}),
       SAME({logit(x), logit(x, 0.1)}), SAME({celu(x, 0.5), selu(x), logsigmoid(x), hardtanh(x)}),
       SAME({floor(x), ceil(x), round(x), trunc(x)}),
       SAME({isnan(log(x)), isinf(1 / trunc(x)), isfinite(log(x))}),
       SAME(nan_to_num(log(trunc(x)))),
       SAME({relu(x), leaky_relu(x), hardswish(x), hardsigmoid(x)}),
       SAME({silu(x), mish(x), elu(x), softplus(x)}), SAME({gelu(x), gelu(x, Approximate::tanh)}),
       SAME({to(x, f16), to(x, bf16), to(x, f64), to(x, i8), to(x, boolean)})});
  table.on_each({{reals(N, 3).as(f16)}, {reals(N, M).as(f64)}, {integers(N).as(i8)}},
                {SAME({exp(x), -x * x})});
  table.on({integers(N, 3)}, {SAME({logical_not(x), bitwise_not(x), abs(x), sign(x)})});

  table.on(
      {reals(N, 3), reals(M, 1)},
      {SAME({add(x, y), sub(x, y), mul(x, y), div(x, y)}),
       SAME({remainder(x, y), fmod(x, y), div(x, y, Rounding::floor), div(x, y, Rounding::trunc)}),
       SAME({pow(x, y), atan2(x, y)}), SAME({maximum(x, y), minimum(x, y)}),
       SAME({hypot(x, y), logaddexp(x, y), copysign(x, y)}),
       SAME({lerp(x, y, 0.25), lerp(x, y, x), lerp(x, y, n)}), SAME(isclose(x, y, 0.5, 0.5))});
  table.on(
      {integers(2, N), integers(M)},
      {SAME({eq(x, y), ne(x, y), less(x, y), less_equal(x, y), greater(x, y), greater_equal(x, y)}),
       SAME({logical_and(x, y), logical_or(x, y), logical_xor(x, y)}),
       SAME({bitwise_and(x, y), bitwise_or(x, y), bitwise_xor(x, y)}),
       SAME({bitwise_left_shift(x, y), bitwise_right_shift(x, y)})});
  // A lane past the size must not divide by zero, and one inside it must.
  table.on_each({{integers(N).as(i32), integers(N).in(1, 5).as(i32)},
                 {integers(N), integers(N).below(1)},
                 {integers(N), integers().below(1)}},
                {SAME({x % y, fmod(x, y), div(x, y, Rounding::floor), pow(x, y)})});

  table.on_each({{reals(N), reals(N)},
                 {reals(N), reals()},
                 {reals(N, 3), reals(1, 3)},
                 {reals(N, 3), reals(kBound, 3)},
                 {reals(3, kBound - 1), reals(N)},
                 {reals(N), reals(0)},
                 {reals(N, 1), reals(M)},
                 {reals(N, 1), reals(N)},
                 {reals(N, M), reals(M, N)},
                 {reals(N + 1), reals(N)},
                 {reals(2 * N), reals(M + 1)}},
                {SAME(x - y)});
  table.on({reals(N), reals(M), reals(kBound)}, {SAME(x * y + z), SAME((x + y) * (y - x))});

  table.on({flags(N, 1), reals(M, 3), reals(3)},
           {SAME(where(x, y, z)), SAME(where(x, n, m)), SAME(masked_fill(y, x, n)),
            SAME(clamp(y, x.to(f32), z))});
  table.on_each(
      {{reals(N)}, {integers(3).as(i32)}},
      {SAME({x + n, n - x, x * n, x / n, x < n}), SAME(x % n), SAME(div(x, n, Rounding::floor)),
       SAME({clamp(x, n - 1), clamp(x, -n, n)}), NEAR({pow(x, n), pow(n, abs(x))})});
  table.on({integers(N).as(u8)}, {SAME({x + 20 * n, x << n, x & n, x == 16 * n})});

  table.on_each({{reals(N, 3, 2), reals(3)}, {reals(2, N), reals(M)}, {reals(N), reals()}},
                {SAME(prelu(x, y))});
  table.on_each({{reals(N, 4)}, {reals(2, N)}, {reals(M, 2 * N)}}, {SAME(glu(x))});
}

}  // namespace lt::test::symbolic
