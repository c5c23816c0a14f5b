#pragma once

// What the operators whose sizes depend on data are made of.

#include <optional>
#include "ops/arguments.h"

namespace lt::ops {

/// A symbol for the one i64 element of `size`. Evaluating it throws unless it is in [least, bound].
/// A function must give a bound.
Dim measured(const Expr& size, std::int64_t least, const std::optional<Dim>& bound);

/// The row-major positions of the mask's true elements.
Expr true_positions(const Expr& mask);

}  // namespace lt::ops
