#pragma once

// What the operators whose sizes depend on data are made of.

#include <optional>

#include "ops/expr.h"

namespace lt::ops {

/// A symbol for the one i64 element of `size`. Evaluating it throws unless it is in [least, bound].
/// A trace must give a bound.
Dim measured(const Expr& size, std::int64_t least, const std::optional<Dim>& bound);

/// The row-major positions of the mask's true elements.
Expr true_positions(const Expr& mask);

/// One of the results of a primitive that has several. Those that cost no more come with it.
template <class Which>
Expr result_of(const Expr& primitive, Which which, ir::TensorType type, int cost) {
  const Expr result({Op::result, std::move(type), {}, cost, static_cast<std::int64_t>(which)},
                    {primitive});
  primitive.value()->note_derived(result.value());
  return result;
}

}  // namespace lt::ops
