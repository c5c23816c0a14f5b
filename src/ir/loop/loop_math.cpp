#include "ir/loop/loop_math.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "ir/loop/constant.h"
#include "ir/loop/math_tables.h"

namespace lt::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Writes the functions of one type as arithmetic.
class Expander {
 public:
  Expander(LoopWriter& code, DType type, bool keep_scale)
      : code_(&code),
        real_(type),
        integer_(type == f32 ? i32 : i64),
        table_(type == f32 ? &kSingleTable : &kDoubleTable),
        keep_scale_(keep_scale && type == f32) {}

  ValueId expand(const lt_instruction& step) {
    const ValueId a = step.operands[0];
    switch (step.opcode) {
      case LT_OP_EXP: return exp(a);
      case LT_OP_LOG: return log(a);
      case LT_OP_TANH: return tanh(a);
      case LT_OP_ERF: return erf(a);
      default: return code_->add(step);
    }
  }

 private:
  ValueId apply(lt_opcode opcode, ValueId a, ValueId b = LT_NONE, ValueId c = LT_NONE) {
    return code_->apply(opcode, a, b, c);
  }
  ValueId real(double value) { return code_->constant(real_, known(bits_of(value, real_))); }
  ValueId integer(std::int64_t value) {
    return code_->constant(integer_, known(bits_of(value, integer_)));
  }
  ValueId bits_in(ValueId x) { return code_->add(instruction(LT_OP_BITCAST, integer_, x)); }
  ValueId from_bits(ValueId x) { return code_->add(instruction(LT_OP_BITCAST, real_, x)); }
  ValueId as_exponent(ValueId x) { return apply(LT_OP_SHL, x, integer(table_->fraction_bits)); }
  ValueId fma(ValueId a, ValueId b, ValueId c) { return apply(LT_OP_FMA, a, b, c); }
  ValueId if_below(ValueId x, double limit, ValueId then, ValueId otherwise) {
    return apply(LT_OP_SELECT, apply(LT_OP_LT, x, real(limit)), then, otherwise);
  }

  ValueId polynomial(ValueId x, std::span<const double> coefficients) {
    ValueId sum = LT_NONE;
    for (const double c : coefficients) sum = sum == LT_NONE ? real(c) : fma(sum, x, real(c));
    return sum;
  }

  ValueId with_sign_of(ValueId x, ValueId magnitude) {
    const ValueId sign = apply(LT_OP_AND, bits_in(x), integer(bits_of(-0.0, real_)));
    return from_bits(apply(LT_OP_OR, bits_in(magnitude), sign));
  }

  /// x * 2^n, given also n plus the rounder. In two halves, of which the first is exact, since 2^n
  /// itself may be out of range.
  ValueId scale(ValueId x, ValueId n, ValueId rounded) {
    if (keep_scale_) return apply(LT_OP_SCALE, x, n);
    const ValueId both = bits_in(rounded);
    const ValueId first =
        apply(LT_OP_SHL, apply(LT_OP_AND, both, integer(-2)), integer(table_->fraction_bits - 1));
    const ValueId second = apply(LT_OP_SUB, as_exponent(both), first);
    return apply(LT_OP_MUL, apply(LT_OP_MUL, x, from_bits(first)), from_bits(second));
  }

  /// e^x = 2^n * e^r with |r| <= ln 2 / 2.
  ValueId exp(ValueId x) {
    // With the limits first, a NaN passes through.
    x = apply(LT_OP_MIN, real(table_->exp_to), apply(LT_OP_MAX, real(table_->exp_from), x));
    const ValueId rounded = fma(x, real(std::numbers::log2e), real(table_->rounder));
    const ValueId n = apply(LT_OP_SUB, rounded, real(table_->rounder));
    const ValueId r = fma(n, real(-table_->ln2_low), fma(n, real(-table_->ln2_high), x));
    return scale(polynomial(r, table_->exp), n, rounded);
  }

  /// log x = n ln 2 + log(1 + f) with 1 + f in [sqrt(1/2), sqrt(2)).
  ValueId log(ValueId x) {
    const int lift = table_->fraction_bits + 1;
    const double smallest = table_->smallest_normal;
    const ValueId bits =
        bits_in(if_below(x, smallest, apply(LT_OP_MUL, x, real(std::ldexp(1, lift))), x));
    const ValueId above = apply(LT_OP_SUB, bits, integer(bits_of(std::numbers::sqrt2 / 2, real_)));
    const ValueId exponent = apply(LT_OP_SHR, above, integer(table_->fraction_bits));
    const ValueId f =
        apply(LT_OP_SUB, from_bits(apply(LT_OP_SUB, bits, as_exponent(exponent))), real(1));
    const ValueId n = apply(LT_OP_SUB, code_->cast(code_->cast(exponent, i32), real_),
                            if_below(x, smallest, real(lift), real(0)));
    const ValueId tail = polynomial(f, table_->log);
    const ValueId near = fma(apply(LT_OP_MUL, f, f), tail, f);
    ValueId result = fma(n, real(table_->ln2_high), fma(n, real(table_->ln2_low), near));
    result = if_below(x, kInfinity, result, x);
    result = if_below(x, 0, real(std::numeric_limits<double>::quiet_NaN()), result);
    return apply(LT_OP_SELECT, apply(LT_OP_EQ, x, real(0)), real(-kInfinity), result);
  }

  /// A polynomial below 0.625, and 1 - 2 / (e^2x + 1) above.
  ValueId tanh(ValueId x) {
    const ValueId t = apply(LT_OP_MIN, real(table_->tanh_to), apply(LT_OP_ABS, x));
    const ValueId grown = apply(LT_OP_ADD, exp(apply(LT_OP_ADD, t, t)), real(1));
    const ValueId far = apply(LT_OP_SUB, real(1), apply(LT_OP_DIV, real(2), grown));
    const ValueId square = apply(LT_OP_MUL, t, t);
    const ValueId near = fma(apply(LT_OP_MUL, polynomial(square, table_->tanh), square), t, t);
    return with_sign_of(x, if_below(t, 0.625, near, far));
  }

  /// A polynomial below 1, and 1 - 2^polynomial above.
  ValueId erf(ValueId x) {
    const ValueId t = apply(LT_OP_MIN, real(table_->erf_to), apply(LT_OP_ABS, x));
    const ValueId z =
        polynomial(table_->erf_centre == 0 ? t : apply(LT_OP_SUB, t, real(table_->erf_centre)),
                   table_->erf_far);
    const ValueId rounded = apply(LT_OP_ADD, z, real(table_->rounder));
    const ValueId n = apply(LT_OP_SUB, rounded, real(table_->rounder));
    const ValueId power = polynomial(apply(LT_OP_SUB, z, n), table_->exp2);
    const ValueId far = apply(LT_OP_SUB, real(1), scale(power, n, rounded));
    const ValueId tail = polynomial(apply(LT_OP_MUL, t, t), table_->erf_near);
    return with_sign_of(x, if_below(t, 1, fma(tail, t, t), far));
  }

  LoopWriter* code_;
  DType real_, integer_;
  const MathTable* table_;
  bool keep_scale_;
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
    const bool expands = type == f32 || (type == f64 && expansion.doubles);
    moved.push_back(expands ? Expander(code, type, expansion.keep_scale).expand(step)
                            : code.add(step));
  }
  return result;
}

}  // namespace lt::ir
