#pragma once

#include <span>

#include "ir/loop/constant.h"
#include "ir/loop/loop_program.h"
#include "ir/loop/math_tables.h"

namespace lt::ir {

/// Appends arithmetic on `f32` or on `f64` to a loop program: the steps that the expansions of
/// functions are made of.
class RealWriter {
 public:
  RealWriter(LoopWriter& code, DType type)
      : code_(&code), real_(type), integer_(type == f32 ? i32 : i64) {}

  const MathTable& table() const { return real_ == f32 ? kSingleTable : kDoubleTable; }

  ValueId apply(lt_opcode opcode, ValueId a, ValueId b = LT_NONE, ValueId c = LT_NONE) const;
  ValueId add(ValueId a, ValueId b) const { return apply(LT_OP_ADD, a, b); }
  ValueId sub(ValueId a, ValueId b) const { return apply(LT_OP_SUB, a, b); }
  ValueId mul(ValueId a, ValueId b) const { return apply(LT_OP_MUL, a, b); }
  ValueId div(ValueId a, ValueId b) const { return apply(LT_OP_DIV, a, b); }
  ValueId fma(ValueId a, ValueId b, ValueId c) const { return apply(LT_OP_FMA, a, b, c); }
  ValueId abs(ValueId x) const { return apply(LT_OP_ABS, x); }
  ValueId equal(ValueId a, ValueId b) const { return apply(LT_OP_EQ, a, b); }
  ValueId select(ValueId condition, ValueId then, ValueId otherwise) const {
    return apply(LT_OP_SELECT, condition, then, otherwise);
  }
  ValueId if_below(ValueId x, double limit, ValueId then, ValueId otherwise) const {
    return select(apply(LT_OP_LT, x, real(limit)), then, otherwise);
  }
  // With the limit first, a NaN passes through.
  ValueId at_least(double limit, ValueId x) const { return apply(LT_OP_MAX, real(limit), x); }
  ValueId at_most(double limit, ValueId x) const { return apply(LT_OP_MIN, real(limit), x); }

  ValueId real(double value) const;
  /// Of the integer type that is as wide as the real one.
  ValueId integer(std::int64_t value) const;
  ValueId converted(ValueId x) const { return code_->cast(x, real_); }
  ValueId bits_in(ValueId x) const { return code_->add(instruction(LT_OP_BITCAST, integer_, x)); }
  ValueId from_bits(ValueId x) const { return code_->add(instruction(LT_OP_BITCAST, real_, x)); }
  ValueId as_exponent(ValueId x) const {
    return apply(LT_OP_SHL, x, integer(table().fraction_bits));
  }

  /// The coefficients run from the highest power down.
  ValueId polynomial(ValueId x, std::span<const double> coefficients) const;
  /// x + x^3 * polynomial(x^2).
  ValueId odd_series(ValueId x, ValueId square, std::span<const double> coefficients) const;

  /// The bits of x without all but its sign.
  ValueId sign_bit(ValueId x) const;
  /// `magnitude` must have no sign of its own.
  ValueId with_sign_of(ValueId x, ValueId magnitude) const;
  ValueId flipped(ValueId x, ValueId sign_bit) const;

  /// fraction * 2^exponent, with the fraction in [sqrt(1/2), sqrt(2)).
  struct Parts {
    ValueId fraction, exponent;
  };
  /// For a positive, normal x.
  Parts parts_of(ValueId x) const;

 private:
  LoopWriter* code_;
  DType real_, integer_;
};

}  // namespace lt::ir
