#pragma once

// Element-wise composites. Their definitions are arranged for accuracy, with selections and
// quotients whose own derivatives would be wrong at 0 or NaN in the tails, so they are kept whole.

#include "ir/graph/operation.h"

namespace lt::ir {

struct Gelu {
  bool tanh_approximation = false;
  auto fields() { return ir::fields({{"tanh_approximation", &tanh_approximation}}); }
};

/// The factor on the negative side.
struct NegativeSlope {
  Constant slope;
  auto fields() { return ir::fields({{"slope", &slope}}); }
};

struct Softplus {
  Constant beta, threshold;
  auto fields() { return ir::fields({{"beta", &beta}, {"threshold", &threshold}}); }
};

struct Clamp {
  bool has_min = false, has_max = false;
  bool is_flat_at_bounds = false;  ///< Whether the gradient is 0 there, as for `hardtanh`.
  auto fields() {
    return ir::fields(
        {{"has_min", &has_min}, {"has_max", &has_max}, {"is_flat_at_bounds", &is_flat_at_bounds}});
  }
};

}  // namespace lt::ir

namespace lt::prim {

// (x), as the operators of the same names. `relu` takes integers too.
extern const ir::Primitive relu, sigmoid, silu, mish, hardswish, hardsigmoid, log1p, expm1;
/// (x) with `Gelu`.
extern const ir::Primitive gelu;
/// (x) with `NegativeSlope`.
extern const ir::Primitive leaky_relu, elu;
/// (x) with `Softplus`.
extern const ir::Primitive softplus;

/// (x, y): NaN if either is.
extern const ir::Primitive maximum, minimum;
/// (x[, min][, max]) with `Clamp`.
extern const ir::Primitive clamp;

}  // namespace lt::prim
