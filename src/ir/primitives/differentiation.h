#pragma once

// Composites that compute nothing of their own, and are there for their gradients.

#include "ir/graph/expr.h"

namespace lt::prim {

/// (x): x, as a constant.
extern const ir::Primitive stop_gradient;
/// (x, inputs...): x. Its gradient is the user's rule, which only a tape can hold.
extern const ir::Primitive custom_gradient;
/// (x): `reduce_max` and `reduce_min`, whose whole gradient goes to the first of equal elements.
extern const ir::Primitive first_max, first_min;

}  // namespace lt::prim
