#pragma once

// The primitives that a fused loop has an instruction for. They mean what the opcodes in
// lt/driver.h mean, and their operands have one shape.

#include "ir/graph/operation.h"

namespace lt::ir {

struct Expectation {
  DataCheck::Kind failure = DataCheck::Kind::index;
  auto fields() { return ir::fields({{"failure", &failure}}); }
};

}  // namespace lt::ir

namespace lt::prim {

// On any type.
extern const ir::Primitive cast, select;
/// (x, condition) with `Expectation`: x. Fails where the condition is false.
extern const ir::Primitive expect;

// On integers and reals. `min` and `max` give their second operand if either is NaN.
extern const ir::Primitive neg, abs, add, sub, mul, min, max, pow;
/// On integers, they fail on a zero divisor.
extern const ir::Primitive div, rem;
extern const ir::Primitive eq, ne, less, less_equal;
/// Along the last dimension, which keeps a size of 1.
extern const ir::Primitive reduce_sum, reduce_prod, reduce_min, reduce_max;

// On integers, and the first three on booleans too.
extern const ir::Primitive bit_and, bit_or, bit_xor, shl, shr;

// On reals.
extern const ir::Primitive fma, atan2, sqrt, floor, ceil, trunc, round, exp, log, tanh, erf, exp2,
    log2, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, erfc;

}  // namespace lt::prim
