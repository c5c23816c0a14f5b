#include "ir/loop/real_writer.h"

#include <numbers>

namespace lt::ir {

ValueId RealWriter::apply(lt_opcode opcode, ValueId a, ValueId b, ValueId c) const {
  return code_->apply(opcode, a, b, c);
}

ValueId RealWriter::real(double value) const {
  return code_->constant(real_, known(bits_of(value, real_)));
}

ValueId RealWriter::integer(std::int64_t value) const {
  return code_->constant(integer_, known(bits_of(value, integer_)));
}

ValueId RealWriter::polynomial(ValueId x, std::span<const double> coefficients) const {
  ValueId sum = LT_NONE;
  for (const double c : coefficients) sum = sum == LT_NONE ? real(c) : fma(sum, x, real(c));
  return sum;
}

ValueId RealWriter::odd_series(ValueId x, ValueId square,
                               std::span<const double> coefficients) const {
  return fma(mul(polynomial(square, coefficients), square), x, x);
}

ValueId RealWriter::sign_bit(ValueId x) const {
  return apply(LT_OP_AND, bits_in(x), integer(bits_of(-0.0, real_)));
}

ValueId RealWriter::with_sign_of(ValueId x, ValueId magnitude) const {
  const ValueId sign = sign_bit(x);
  return from_bits(apply(LT_OP_OR, bits_in(magnitude), sign));
}

ValueId RealWriter::flipped(ValueId x, ValueId sign_bit) const {
  return from_bits(apply(LT_OP_XOR, bits_in(x), sign_bit));
}

RealWriter::Parts RealWriter::parts_of(ValueId x) const {
  const ValueId above = sub(bits_in(x), integer(bits_of(std::numbers::sqrt2 / 2, real_)));
  const ValueId exponent = apply(LT_OP_SHR, above, integer(table().fraction_bits));
  return {from_bits(sub(bits_in(x), as_exponent(exponent))), converted(code_->cast(exponent, i32))};
}

}  // namespace lt::ir
