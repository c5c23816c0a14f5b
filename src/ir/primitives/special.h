#pragma once

// Element-wise composites for the functions of real numbers that no device has an instruction for.

#include "ir/graph/operation.h"

namespace lt::prim {

// (x), as the operators of the same names.
extern const ir::Primitive asinh, acosh, atanh, erfinv, logsigmoid;
/// (x), which must be `f64`: the terms of its series cancel.
extern const ir::Primitive lgamma;
// (x, y), likewise.
extern const ir::Primitive hypot, logaddexp, copysign;

}  // namespace lt::prim
