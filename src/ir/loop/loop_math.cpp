#include "ir/loop/loop_math.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "ir/loop/real_writer.h"
#include "ir/loop/widened_math.h"

namespace lt::ir {
namespace {

using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Writes the functions of one type as arithmetic on that type.
class Expander : RealWriter {
 public:
  Expander(LoopWriter& code, DType type, Expansion expansion)
      : RealWriter(code, type),
        keep_scale_(expansion.keep_scale && type == f32),
        expands_all_(expansion.doubles) {}

  /// LT_NONE if it has no expansion here.
  ValueId expand(const lt_instruction& step) const {
    const ValueId a = step.operands[0];
    switch (step.opcode) {
      case LT_OP_EXP: return exp(at_most(table().exp_to, at_least(table().exp_from, a)));
      case LT_OP_LOG: return log(a, 1, table().ln2_high, table().ln2_low);
      case LT_OP_TANH: return tanh(a);
      case LT_OP_ERF: return erf(a);
      default:
        if (!expands_all_) return LT_NONE;
    }
    switch (step.opcode) {
      case LT_OP_EXP2: return exp2(a);
      case LT_OP_LOG2: return log(a, std::numbers::log2e, 1, 0);
      case LT_OP_LOG10:
        return log(a, std::numbers::log10e, table().log10_2_high, table().log10_2_low);
      case LT_OP_SINH: return sinh(a);
      case LT_OP_COSH: return mean_of_powers(abs(a), 1);
      case LT_OP_ASIN: return asin(a);
      case LT_OP_ACOS: return acos(a);
      case LT_OP_ATAN: return with_sign_of(a, angle(abs(a), real(1)));
      case LT_OP_ATAN2: return atan2(a, step.operands[1]);
      default: return LT_NONE;
    }
  }

 private:
  /// x * 2^n, given also n plus the rounder. In two halves, of which the first is exact, since 2^n
  /// itself may be out of range.
  ValueId scale(ValueId x, ValueId n, ValueId rounded) const {
    if (keep_scale_) return apply(LT_OP_SCALE, x, n);
    const ValueId both = bits_in(rounded);
    const ValueId first =
        apply(LT_OP_SHL, apply(LT_OP_AND, both, integer(-2)), integer(table().fraction_bits - 1));
    const ValueId second = sub(as_exponent(both), first);
    return mul(mul(x, from_bits(first)), from_bits(second));
  }

  /// e^x = 2^n * e^r with |r| <= ln 2 / 2, for an x that is not far out of range. Half of it may be
  /// finite where the whole is not.
  ValueId exp(ValueId x, bool halved = false) const {
    const ValueId rounder = real(table().rounder);
    const ValueId rounded = fma(x, real(std::numbers::log2e), rounder);
    const ValueId n = sub(rounded, rounder);
    const ValueId r = fma(n, real(-table().ln2_low), fma(n, real(-table().ln2_high), x));
    const ValueId power = polynomial(r, table().exp);
    return halved ? scale(power, sub(n, real(1)), sub(rounded, real(1))) : scale(power, n, rounded);
  }

  ValueId exp2(ValueId x) const {
    x = at_most(table().exp_to * std::numbers::log2e,
                at_least(table().exp_from * std::numbers::log2e, x));
    const ValueId rounded = add(x, real(table().rounder));
    const ValueId n = sub(rounded, real(table().rounder));
    return scale(polynomial(mul(sub(x, n), real(std::numbers::ln2)), table().exp), n, rounded);
  }

  /// log x = n log 2 + log(1 + f) with 1 + f in [sqrt(1/2), sqrt(2)). The base is given by its
  /// logarithms of e, and of 2 in two parts.
  ValueId log(ValueId x, double of_e, double of_2_high, double of_2_low) const {
    const int lift = table().fraction_bits + 1;
    const double smallest = table().smallest_normal;
    const Parts parts = parts_of(if_below(x, smallest, mul(x, real(std::ldexp(1, lift))), x));
    const ValueId f = sub(parts.fraction, real(1));
    const ValueId n = sub(parts.exponent, if_below(x, smallest, real(lift), real(0)));
    const ValueId tail = polynomial(f, table().log);
    ValueId result = fma(mul(f, f), tail, f);
    if (of_e != 1) result = mul(result, real(of_e));
    if (of_2_low != 0) result = fma(n, real(of_2_low), result);
    result = fma(n, real(of_2_high), result);
    result = if_below(x, kInfinity, result, x);
    result = if_below(x, 0, real(std::numeric_limits<double>::quiet_NaN()), result);
    return select(equal(x, real(0)), real(-kInfinity), result);
  }

  /// A polynomial below 0.625, and 1 - 2 / (e^2x + 1) above.
  ValueId tanh(ValueId x) const {
    const ValueId t = at_most(table().tanh_to, abs(x));
    const ValueId grown = add(exp(add(t, t)), real(1));
    const ValueId far = sub(real(1), div(real(2), grown));
    return with_sign_of(x, if_below(t, 0.625, odd_series(t, mul(t, t), table().tanh), far));
  }

  /// A polynomial below 1, and 1 - 2^polynomial above.
  ValueId erf(ValueId x) const {
    const ValueId t = at_most(table().erf_to, abs(x));
    const ValueId z =
        polynomial(table().erf_centre == 0 ? t : sub(t, real(table().erf_centre)), table().erf_far);
    const ValueId rounded = add(z, real(table().rounder));
    const ValueId n = sub(rounded, real(table().rounder));
    const ValueId power = polynomial(sub(z, n), table().exp2);
    const ValueId far = sub(real(1), scale(power, n, rounded));
    const ValueId tail = polynomial(mul(t, t), table().erf_near);
    return with_sign_of(x, if_below(t, 1, fma(tail, t, t), far));
  }

  /// (e^t + sign * e^-t) / 2, for t from 0 on.
  ValueId mean_of_powers(ValueId t, double sign) const {
    const ValueId half = exp(at_most(table().exp_to + 1, t), /*halved=*/true);
    // Capped where it no longer counts, since a subnormal quotient is slow.
    return add(half, div(real(sign / 4), at_most(0x1p60, half)));
  }

  /// A polynomial below 1, where the powers would cancel.
  ValueId sinh(ValueId x) const {
    const ValueId t = abs(x);
    const ValueId far = mean_of_powers(t, -1);
    return with_sign_of(x, if_below(t, 1, odd_series(t, mul(t, t), table().sinh), far));
  }

  /// quarters * pi / 2 - x.
  ValueId short_of(int quarters, ValueId x) const {
    return add(sub(real(quarters * table().half_pi_low), x), real(quarters * pi / 2));
  }

  /// asin t below 1/2, and from there on acos t, as 2 asin sqrt((1 - t) / 2).
  ValueId small_arc(ValueId t) const {
    const ValueId versed = fma(t, real(-0.5), real(0.5));
    const ValueId root = apply(LT_OP_SQRT, versed);
    const ValueId square = if_below(t, 0.5, mul(t, t), versed);
    return odd_series(if_below(t, 0.5, t, add(root, root)), square, table().asin);
  }

  ValueId asin(ValueId x) const {
    const ValueId arc = small_arc(abs(x));
    return with_sign_of(x, if_below(abs(x), 0.5, arc, short_of(1, arc)));
  }

  ValueId acos(ValueId x) const {
    const ValueId arc = small_arc(abs(x));
    const ValueId far = if_below(x, 0, short_of(2, arc), arc);
    return if_below(abs(x), 0.5, short_of(1, with_sign_of(x, arc)), far);
  }

  /// The angle of a point in the first quadrant, from that to the nearer axis. It is 0 at the
  /// origin.
  ValueId angle(ValueId rise, ValueId run) const {
    // Each gives its second operand if either is NaN, so one of the two is that NaN.
    const ValueId low = apply(LT_OP_MIN, run, rise);
    const ValueId most = apply(LT_OP_MAX, rise, run);
    const ValueId high = select(equal(most, real(0)), real(1), most);
    const ValueId slope = div(low, high);
    const ValueId arc = odd_series(slope, mul(slope, slope), table().atan);
    const ValueId steep = short_of(1, arc);
    const ValueId result = select(apply(LT_OP_LT, run, rise), steep, arc);
    return select(equal(low, high), real(pi / 4), result);  // Two infinities have no slope.
  }

  ValueId atan2(ValueId y, ValueId x) const {
    const ValueId run = abs(x);
    const ValueId right = angle(abs(y), run);
    const ValueId left = short_of(2, right);
    // The sign bit tells the two zeros apart.
    return with_sign_of(y, select(apply(LT_OP_LT, bits_in(x), integer(0)), left, right));
  }

  bool keep_scale_, expands_all_;
};

}  // namespace

LoopProgram expand_math(const LoopProgram& program, Expansion expansion) {
  LoopProgram result = program;
  result.instructions.clear();
  LoopWriter code(result.instructions);
  std::vector<ValueId> moved;
  moved.reserve(program.instructions.size());
  for (lt_instruction step : program.instructions) {
    for_each_input(step, [&](ValueId& input) { input = moved[input]; });
    const DType type = type_of(step);
    ValueId value = LT_NONE;
    if (type == f32 || (type == f64 && expansion.doubles))
      value = Expander(code, type, expansion).expand(step);
    if (value == LT_NONE && type == f32 && expansion.doubles) value = expand_widened(code, step);
    moved.push_back(value != LT_NONE ? value : code.add(step));
  }
  return result;
}

}  // namespace lt::ir
