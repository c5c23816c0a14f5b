#include "ir/loop_math.h"

#include <initializer_list>
#include <limits>
#include <numbers>

#include "ir/primitives.h"

// The polynomials are minimax fits of the final result's relative error on the stated intervals,
// with the coefficients rounded to float one at a time. Each contributes under 0.3 ULP.
namespace lt::ir {
namespace {

/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr float kLn2High = 0.693145751953125F;
constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
/// Adding this leaves no bits behind the point, and the lowest are two biased exponents' sum.
constexpr float kRounder = 0x1.8p23F + 254;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

class Expander : public LoopWriter {
 public:
  Expander(std::vector<lt_instruction>& instructions, bool keep_scale)
      : LoopWriter(instructions), keep_scale_(keep_scale) {}

  ValueId expand(const lt_instruction& step) {
    if (type_of(step) == f64 && step.opcode == LT_OP_EXP) return exp_f64(step.operands[0]);
    if (type_of(step) != f32) return add(step);
    switch (step.opcode) {
      case LT_OP_EXP: return exp(step.operands[0]);
      case LT_OP_LOG: return log(step.operands[0]);
      case LT_OP_TANH: return tanh(step.operands[0]);
      case LT_OP_ERF: return erf(step.operands[0]);
      case LT_OP_SCALE:
        return keep_scale_ ? add(step)
                           : scale(step.operands[0], step.operands[1],
                                   apply(LT_OP_ADD, step.operands[1], real(kRounder)));
      default: return add(step);
    }
  }

 private:
  ValueId real(float value) { return constant(f32, known(bits_of(value, f32))); }
  ValueId integer(std::int64_t value) { return constant(i32, known(bits_of(value, i32))); }
  ValueId as(DType type, ValueId x) { return add(instruction(LT_OP_BITCAST, type, x)); }
  ValueId fma(ValueId a, ValueId b, ValueId c) { return apply(LT_OP_FMA, a, b, c); }
  ValueId if_below(ValueId x, float limit, ValueId then, ValueId otherwise) {
    return apply(LT_OP_SELECT, apply(LT_OP_LT, x, real(limit)), then, otherwise);
  }

  /// Coefficients from the highest power down.
  ValueId polynomial(ValueId x, std::initializer_list<float> coefficients) {
    ValueId sum = LT_NONE;
    for (const float c : coefficients) sum = sum == LT_NONE ? real(c) : fma(sum, x, real(c));
    return sum;
  }

  ValueId with_sign_of(ValueId x, ValueId magnitude) {
    const ValueId sign = apply(LT_OP_AND, as(i32, x), integer(0x80000000));
    return as(f32, apply(LT_OP_OR, as(i32, magnitude), sign));
  }

  /// x * 2^n, given also `n + kRounder`. In two halves, of which the first is exact, since 2^n
  /// itself may be out of range.
  ValueId scale(ValueId x, ValueId n, ValueId rounded) {
    if (keep_scale_) return apply(LT_OP_SCALE, x, n);
    const ValueId both = as(i32, rounded);
    const ValueId first = apply(LT_OP_SHL, apply(LT_OP_SHR, both, integer(1)), integer(23));
    const ValueId second = apply(LT_OP_SUB, apply(LT_OP_SHL, both, integer(23)), first);
    return apply(LT_OP_MUL, apply(LT_OP_MUL, x, as(f32, first)), as(f32, second));
  }

  /// e^x = 2^n * e^r with |r| <= ln 2 / 2.
  ValueId exp(ValueId x) {
    // With the limits first, a NaN passes through.
    x = apply(LT_OP_MIN, real(89), apply(LT_OP_MAX, real(-128), x));
    const ValueId rounded = fma(x, real(std::numbers::log2e_v<float>), real(kRounder));
    const ValueId n = apply(LT_OP_SUB, rounded, real(kRounder));
    const ValueId r = fma(n, real(-kLn2Low), fma(n, real(-kLn2High), x));
    return scale(polynomial(r, {0.00138198223F, 0.00836868677F, 0.0416682772F, 0.166665211F,
                                0.49999994F, 1, 1}),
                 n, rounded);
  }

  /// As `exp` and `scale`, with Taylor's polynomial.
  ValueId exp_f64(ValueId x) {
    constexpr double kHigh = 0x1.62e42fee00000p-1;
    constexpr double kLow = 0x1.a39ef35793c76p-33;
    constexpr double kWideRounder = 0x1.8p52 + 2046;
    constexpr int kDegree = 13;
    const auto wide = [&](double value) { return constant(f64, known(bits_of(value, f64))); };
    const auto shift = [&](lt_opcode opcode, ValueId bits, int distance) {
      return apply(opcode, bits, constant(i64, known(distance)));
    };
    x = apply(LT_OP_MIN, wide(710), apply(LT_OP_MAX, wide(-800), x));
    const ValueId rounded = fma(x, wide(std::numbers::log2e), wide(kWideRounder));
    const ValueId n = apply(LT_OP_SUB, rounded, wide(kWideRounder));
    const ValueId r = fma(n, wide(-kLow), fma(n, wide(-kHigh), x));
    double factorial = 1;
    for (int k = 2; k <= kDegree; ++k) factorial *= k;
    ValueId sum = wide(1 / factorial);
    for (int k = kDegree; k > 0; --k) {
      factorial /= k;
      sum = fma(sum, r, wide(1 / factorial));
    }
    const ValueId both = as(i64, rounded);
    const ValueId half = shift(LT_OP_SHL, apply(LT_OP_AND, both, constant(i64, known(-2))), 51);
    const ValueId rest = apply(LT_OP_SUB, shift(LT_OP_SHL, both, 52), half);
    return apply(LT_OP_MUL, apply(LT_OP_MUL, sum, as(f64, half)), as(f64, rest));
  }

  /// log x = n ln 2 + log(1 + f) with 1 + f in [sqrt(1/2), sqrt(2)).
  ValueId log(ValueId x) {
    constexpr float kSmallest = std::numeric_limits<float>::min();
    const ValueId bits = as(i32, if_below(x, kSmallest, apply(LT_OP_MUL, x, real(0x1p24F)), x));
    const ValueId exponent =
        apply(LT_OP_SHR, apply(LT_OP_SUB, bits, integer(0x3F3504F3)), integer(23));
    const ValueId mantissa =
        as(f32, apply(LT_OP_SUB, bits, apply(LT_OP_SHL, exponent, integer(23))));
    const ValueId f = apply(LT_OP_SUB, mantissa, real(1));
    const ValueId n =
        apply(LT_OP_SUB, cast(exponent, f32), if_below(x, kSmallest, real(24), real(0)));
    const ValueId tail =
        polynomial(f, {-0.0762286186F, 0.129084989F, -0.132446885F, 0.14181219F, -0.166087627F,
                       0.20002F, -0.250016004F, 0.333333254F, -0.499999881F});
    const ValueId near = fma(apply(LT_OP_MUL, f, f), tail, f);
    ValueId result = fma(n, real(kLn2High), fma(n, real(kLn2Low), near));
    result = if_below(x, kInfinity, result, x);
    result = if_below(x, 0, real(std::numeric_limits<float>::quiet_NaN()), result);
    return apply(LT_OP_SELECT, apply(LT_OP_EQ, x, real(0)), real(-kInfinity), result);
  }

  /// A polynomial below 0.625, and 1 - 2 / (e^2x + 1) above.
  ValueId tanh(ValueId x) {
    const ValueId t = apply(LT_OP_MIN, real(10), apply(LT_OP_ABS, x));
    const ValueId grown = apply(LT_OP_ADD, exp(apply(LT_OP_ADD, t, t)), real(1));
    const ValueId far = apply(LT_OP_SUB, real(1), apply(LT_OP_DIV, real(2), grown));
    const ValueId square = apply(LT_OP_MUL, t, t);
    const ValueId tail = polynomial(
        square, {-0.00571619812F, 0.0206497069F, -0.0537431724F, 0.133314863F, -0.333332837F});
    const ValueId near = fma(apply(LT_OP_MUL, tail, square), t, t);
    return with_sign_of(x, if_below(t, 0.625F, near, far));
  }

  /// A polynomial below 1, and 1 - 2^polynomial on [1, 4], past which erf rounds to 1.
  ValueId erf(ValueId x) {
    const ValueId t = apply(LT_OP_MIN, real(4), apply(LT_OP_ABS, x));
    const ValueId z = polynomial(t, {0.00026888799F, -0.00425257394F, 0.031505689F, -0.148751676F,
                                     -0.920648277F, -1.62604606F, -0.000492693798F});
    const ValueId rounded = apply(LT_OP_ADD, z, real(kRounder));
    const ValueId n = apply(LT_OP_SUB, rounded, real(kRounder));
    const ValueId power =
        polynomial(apply(LT_OP_SUB, z, n),
                   {0.00132694049F, 0.00967129413F, 0.0555071123F, 0.240222469F, 0.693147004F, 1});
    const ValueId far = apply(LT_OP_SUB, real(1), scale(power, n, rounded));
    const ValueId tail = polynomial(
        apply(LT_OP_MUL, t, t), {7.80690316e-05F, -0.00079978531F, 0.0051871622F, -0.0268533472F,
                                 0.112835787F, -0.37612626F, 0.128379166F});
    return with_sign_of(x, if_below(t, 1, fma(tail, t, t), far));
  }

  bool keep_scale_;
};

}  // namespace

LoopProgram expand_math(const LoopProgram& program, bool keep_scale) {
  LoopProgram result = program;
  result.instructions.clear();
  Expander expander(result.instructions, keep_scale);
  std::vector<ValueId> moved;
  moved.reserve(program.instructions.size());
  for (lt_instruction step : program.instructions) {
    for_each_input(step, [&](ValueId& input) { input = moved[input]; });
    moved.push_back(expander.expand(step));
  }
  return result;
}

}  // namespace lt::ir
