#pragma once

// The gradient of each primitive, in a table for each family. A composite without a row is
// differentiated through its definition, and any other primitive without one is an error.

#include <span>

#include "autodiff/backward.h"

namespace lt::autodiff {

struct Rule {
  const ir::Primitive* primitive;
  void (*apply)(const Node&);
};

std::span<const Rule> collective_rules();
std::span<const Rule> control_flow_rules();
std::span<const Rule> elementwise_rules();
std::span<const Rule> linalg_rules();
std::span<const Rule> movement_rules();
std::span<const Rule> product_rules();
std::span<const Rule> reduction_rules();

/// The sums along the last dimension, repeated along it.
inline Expr row_sums(const Expr& x) { return x.reduced(prim::reduce_sum).broadcast(x.shape()); }
inline Expr is_zero(const Expr& x) { return x == x.like(0); }
inline Expr zero_unless(const Expr& condition, const Expr& x) {
  return select(condition, x, x.like(0));
}
inline Expr zero_where(const Expr& condition, const Expr& x) {
  return select(condition, x.like(0), x);
}
inline Expr sign_of(const Expr& x) {
  return (x.like(0) < x).to(x.dtype()) - (x < x.like(0)).to(x.dtype());
}
/// With 1 in the place of 0.
inline Expr nonzero_or_one(const Expr& x) { return select(is_zero(x), x.like(1), x); }

/// The derivative of a product by its factor `x`, from the product of those of its factors that are
/// not 0, and the number of the others.
inline Expr other_factors(const Expr& x, const Expr& product, const Expr& zeros) {
  return zero_unless(zeros == is_zero(x).to(zeros.dtype()), product / nonzero_or_one(x));
}

}  // namespace lt::autodiff
