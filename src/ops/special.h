#pragma once

// Functions that several operators' definitions use.

#include <limits>

#include "ops/expr.h"

namespace lt::ops {

inline Expr infinity_like(const Expr& x) { return x.like(std::numeric_limits<double>::infinity()); }

// Both divide out the rounding error of a value near 1, as Kahan showed.

inline Expr log1p(const Expr& x) {
  const Expr u = x + x.like(1);
  return select((u == x.like(1)) | (u == infinity_like(x)), x,
                apply(Op::log, u) * (x / (u - x.like(1))));
}

inline Expr expm1(const Expr& x) {
  const Expr u = apply(Op::exp, x);
  const Expr rough = u - x.like(1);
  return select(u == x.like(1), x,
                select(apply(Op::abs, x) < x.like(1), rough * (x / apply(Op::log, u)), rough));
}

}  // namespace lt::ops
