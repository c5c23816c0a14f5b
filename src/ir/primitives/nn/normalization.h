#pragma once

// Composites that reduce a real tensor, or scale it by such a reduction.

#include "ir/graph/expr.h"

namespace lt::ir {

struct RowNorm {
  Constant eps;
  bool has_weight = false, has_bias = false;
  auto fields() {
    return ir::fields({{"eps", &eps}, {"has_weight", &has_weight}, {"has_bias", &has_bias}});
  }
};

/// The orders of a vector norm that have a formula of their own.
enum class NormOrder : std::uint8_t { zero, one, two, infinity, minus_infinity, other };
std::string_view name_of(NormOrder order);

struct VectorNorm {
  NormOrder order = NormOrder::two;
  Constant power{}, root{};  ///< For any other order: that, and its reciprocal.
  auto fields() { return ir::fields({{"order", &order}, {"power", &power}, {"root", &root}}); }
};

struct Reduction {
  std::vector<Dim> axes;  ///< In rising order.
  auto fields() { return ir::fields({{"axes", &axes}}); }
};

struct Variance {
  std::vector<Dim> axes;
  Constant correction;
  auto fields() { return ir::fields({{"axes", &axes}, {"correction", &correction}}); }
};

/// `reduction` over some axes, which keep a size of 1.
Expr reduced(Op reduction, Expr x, std::span<const Dim> axes);

/// 1 / sqrt(squares + eps).
Expr inverse_root(const Expr& squares, const Constant& eps);
/// x * weight + bias, of which either may be missing. Both have the shape of `x`.
Expr affine(const Expr& x, const std::optional<Expr>& weight, const std::optional<Expr>& bias);

}  // namespace lt::ir

namespace lt::prim {

/// (x): along the last dimension.
extern const ir::Primitive softmax, log_softmax;
/// (x[, weight][, bias]) with `RowNorm`: along the last dimension, which is the only one of the
/// weight and the bias.
extern const ir::Primitive layer_norm, rms_norm;
/// (x) with `VectorNorm`: along the last dimension, which keeps a size of 1.
extern const ir::Primitive vector_norm;
/// (x) with `Reduction`. The axes keep a size of 1.
extern const ir::Primitive logsumexp;
/// (x) with `Variance`. The axes keep a size of 1.
extern const ir::Primitive variance, standard_deviation;

}  // namespace lt::prim
