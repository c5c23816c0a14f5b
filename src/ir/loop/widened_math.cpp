#include "ir/loop/widened_math.h"

#include <array>
#include <limits>
#include <numbers>

#include "ir/loop/real_writer.h"

namespace lt::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Fits of the relative error, from the highest power down. Each adds under 0.1 ULP of an `f32`.

/// sin(2 pi u) / u in u^2, for |u| up to 0.2503.
constexpr std::array kSine = {39.704398116657636, -76.57424132736095, 81.60220434376642,
                              -41.34167717076471, 6.28318527323795};
/// log2(m) / s in s^2, for s = (m - 1) / (m + 1) and m in [sqrt(1/2), sqrt(2)].
constexpr std::array kLog2 = {0.34071680864357595, 0.4116735002317278, 0.577083570627963,
                              0.9617966734259388, 2.885390081790009};
/// 2^r, for |r| up to 1/2.
constexpr std::array kExp2 = {0.00015337576837580434, 0.0013399860363190758, 0.009618519534332272,
                              0.055503289975175,      0.24022646608714154,   0.6931472056005102,
                              1.0000000005920204};
/// erfc(t) e^(t^2) / q in q = 3 / (3 + t), for t up to `kErfcTo`, past which `erfc` underflows.
constexpr std::array kErfc = {0.003436551948471896, 0.035156323558073764, -0.23795501813431866,
                              0.45296546488336087,  -0.3601795146957832,  0.35049654092782506,
                              0.021549579919179055, 0.18521325940098537,  0.17272929583914232,
                              0.18854511819407807,  0.1880423998976998};
constexpr double kErfcTo = 10.5;

/// Their sum is 1 / 2 pi to 190 bits. The first has 29, so its product with an `f32` is exact.
constexpr std::array kTurnsPerRadian = {0x1.45f306ep-3, -0x1.b1bbead603d8bp-34,
                                        0x1.f47d4d377036ep-88, -0x1.d6a66c3bc6fbep-142};

class WidenedExpander : RealWriter {
 public:
  explicit WidenedExpander(LoopWriter& code) : RealWriter(code, f64), single_(code, f32) {}

  ValueId expand(const lt_instruction& step) const {
    const ValueId x = step.operands[0];
    switch (step.opcode) {
      case LT_OP_SIN: return odd(x, sine(magnitude(x), 0));
      case LT_OP_COS: return single_.converted(sine(magnitude(x), 0.25));
      case LT_OP_TAN: return odd(x, tangent(magnitude(x)));
      case LT_OP_ERFC: return erfc(x);
      case LT_OP_POW: return pow(x, step.operands[1]);
      case LT_OP_REM: return odd(x, remainder(magnitude(x), magnitude(step.operands[1])));
      default: return LT_NONE;
    }
  }

 private:
  ValueId magnitude(ValueId x) const { return converted(single_.abs(x)); }
  /// The `f32` result of an odd function of x, given its value at |x|.
  ValueId odd(ValueId x, ValueId value) const {
    return single_.flipped(single_.converted(value), single_.sign_bit(x));
  }

  /// sin(t + 2 pi phase), by Payne and Hanek's reduction. A loop has no branches, so every angle
  /// takes the steps that the largest needs: it is multiplied by one part of 1 / 2 pi after
  /// another, and whole turns are dropped before they can crowd out the bits that matter.
  ValueId sine(ValueId t, double phase) const {
    const auto plus_part = [&](int i, ValueId sum) {
      return fma(t, real(kTurnsPerRadian[i]), sum);
    };
    ValueId turns = mul(t, real(kTurnsPerRadian[0]));
    turns = sub(turns, apply(LT_OP_ROUND, turns));
    turns = plus_part(1, sub(turns, apply(LT_OP_ROUND, plus_part(1, turns))));
    // Adding this rounds to half turns, and leaves their number in the lowest bits.
    const ValueId rounder = real(0x1.8p51);
    const ValueId nearly = plus_part(2, turns);
    const ValueId rounded = add(phase == 0 ? nearly : add(nearly, real(phase)), rounder);
    const ValueId halves = sub(rounded, rounder);
    const ValueId zero = phase == 0 ? halves : sub(halves, real(phase));
    const ValueId u = plus_part(3, plus_part(2, sub(turns, zero)));
    const ValueId signed_u = flipped(u, apply(LT_OP_SHL, bits_in(rounded), integer(63)));
    return mul(polynomial(mul(u, u), kSine), signed_u);
  }

  ValueId tangent(ValueId t) const {
    const ValueId opposite = sine(t, 0);
    return div(opposite, sine(t, 0.25));
  }

  /// For |z| up to 1022.
  ValueId exp2(ValueId z) const {
    const ValueId rounder = real(0x1.8p52 + 1023);  // Leaves a biased exponent in the lowest bits.
    const ValueId rounded = add(z, rounder);
    const ValueId power = polynomial(sub(z, sub(rounded, rounder)), kExp2);
    return mul(power, from_bits(as_exponent(bits_in(rounded))));
  }

  /// Of an `f32` without a sign. It is taken apart before it is widened, where choices cost less.
  ValueId log2(ValueId t) const {
    const RealWriter& f = single_;
    const double smallest = f.table().smallest_normal;
    const auto [fraction, exponent] =
        f.parts_of(f.if_below(t, smallest, mul(t, f.real(0x1p24)), t));
    const ValueId unlifted = sub(exponent, f.if_below(t, smallest, f.real(24), f.real(0)));
    const ValueId n =
        select(equal(t, f.real(0)), f.real(-kInfinity), f.if_below(t, kInfinity, unlifted, t));
    const ValueId m = converted(fraction);
    const ValueId excess = sub(m, real(1));
    const ValueId s = div(excess, add(m, real(1)));
    return fma(polynomial(mul(s, s), kLog2), s, converted(n));
  }

  ValueId erfc(ValueId x) const {
    const ValueId t = at_most(kErfcTo, magnitude(x));
    const ValueId q = div(real(3), add(t, real(3)));
    const ValueId bell = exp2(mul(mul(t, t), real(-std::numbers::log2e)));
    const ValueId tail = single_.converted(mul(mul(polynomial(q, kErfc), q), bell));
    return single_.if_below(x, 0, single_.sub(single_.real(2), tail), tail);
  }

  /// 2^(y log2 |x|), which is close enough that a power that fits an `f32` comes out exactly.
  ValueId pow(ValueId x, ValueId y) const {
    const ValueId logarithm = log2(abs(x));
    const ValueId z = at_most(200, at_least(-200, mul(converted(y), logarithm)));
    return with_special_powers(x, y, single_.converted(exp2(z)));
  }

  /// C's `pow`, given 2^(y log2 |x|). What depends on y alone is computed once if y is a scalar.
  ValueId with_special_powers(ValueId x, ValueId y, ValueId power) const {
    const RealWriter& f = single_;
    const auto is_whole = [&](ValueId v) { return equal(apply(LT_OP_TRUNC, v), v); };
    const ValueId one = f.real(1);
    // These two stay 1 even beside an infinity or a NaN.
    const ValueId is_zeroth = equal(y, f.real(0));
    power = select(apply(LT_OP_OR, equal(abs(x), one), is_zeroth), one, power);
    // A negative x gives its sign to an odd power, and if it is finite has no fractional ones.
    const ValueId odd_sign = select(is_whole(mul(y, f.real(0.5))), f.integer(0), f.integer(-1));
    const ValueId sign = select(is_whole(y), odd_sign, f.integer(0));
    power = f.flipped(power, apply(LT_OP_AND, f.sign_bit(x), sign));
    const ValueId least_base = select(is_whole(y), f.real(-kInfinity), f.real(0));
    const ValueId is_finite = apply(LT_OP_NE, x, f.real(-kInfinity));
    return select(apply(LT_OP_AND, apply(LT_OP_LT, x, least_base), is_finite),
                  f.real(std::numeric_limits<double>::quiet_NaN()), power);
  }

  /// Exactly, by long division. Each step takes 51 bits off a quotient of at most 277.
  ValueId remainder(ValueId t, ValueId divisor) const {
    constexpr int kSteps = 6;
    divisor = at_most(0x1p200, divisor);  // An infinite one would make NaN of a quotient of 0.
    const ValueId factor = div(real(-1), divisor);
    for (int step = 0; step < kSteps; ++step)
      t = fma(apply(LT_OP_ROUND, mul(t, factor)), divisor, t);
    return if_below(t, 0, add(t, divisor), t);
  }

  RealWriter single_;
};

}  // namespace

ValueId expand_widened(LoopWriter& code, const lt_instruction& step) {
  return WidenedExpander(code).expand(step);
}

}  // namespace lt::ir
