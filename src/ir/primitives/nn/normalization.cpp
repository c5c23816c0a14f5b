#include "ir/primitives/nn/normalization.h"

#include <array>

#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

Shape with_ones(Shape shape, std::span<const Dim> axes) {
  for (const Dim& axis : axes) shape[axis.value()] = 1;
  return shape;
}

/// With dimensions [begin, end) merged and moved last.
Expr with_row(const Expr& x, std::ptrdiff_t begin, std::ptrdiff_t end) {
  if (begin + 1 == x.rank()) return x;
  Layout layout = row_major(x.shape());
  layout.sizes.push_back(product(std::span(x.shape()).subspan(begin, end - begin)));
  layout.strides.push_back(layout.strides[end - 1]);
  layout.sizes.erase(layout.sizes.begin() + begin, layout.sizes.begin() + end);
  layout.strides.erase(layout.strides.begin() + begin, layout.strides.begin() + end);
  return x.viewed(std::move(layout));
}

Expr below_maximum(const Expr& rows) {
  return rows - rows.reduced(prim::reduce_max).broadcast(rows.shape());
}

std::optional<Expr> softmax(const Operation& /*operation*/, Operands in) {
  const Expr powers = apply(prim::exp, below_maximum(in[0]));
  const Expr sums = powers.reduced(prim::reduce_sum);
  return powers * (sums.like(1) / sums).broadcast(powers.shape());
}

std::optional<Expr> log_softmax(const Operation& /*operation*/, Operands in) {
  const Expr shifted = below_maximum(in[0]);
  const Expr sums = apply(prim::exp, shifted).reduced(prim::reduce_sum);
  return shifted - apply(prim::log, sums).broadcast(shifted.shape());
}

TensorType row_norm_rule(const Operation& operation, OperandTypes operands) {
  const auto& norm = operation.as<RowNorm>();
  ensure(operands.size() == 1U + (norm.has_weight ? 1 : 0) + (norm.has_bias ? 1 : 0),
         "a norm's operands are not those that it names");
  TensorType type = rows<is_real>(operation, operands.first(1));
  for (const TensorType* parameter : operands.subspan(1))
    ensure(same(*parameter, {type.dtype, {type.shape.back()}}), "a norm's weight does not fit");
  return type;
}

/// x / count. A product is ready sooner than a quotient, and each row waits for it.
Expr divided(const Expr& x, const Dim& count) {
  return x * (count.is_constant() ? x.like(1 / static_cast<double>(count.value()))
                                  : x.like(1) / x.like(count));
}

Expr row_mean(const Expr& terms) {
  return divided(terms.reduced(prim::reduce_sum), terms.shape().back());
}

Expr with_parameters(const Expr& x, const RowNorm& norm, Operands in) {
  const auto parameter = [&](bool is_given, const Expr& operand) {
    return is_given ? std::optional(operand.broadcast(x.shape())) : std::nullopt;
  };
  return affine(x, parameter(norm.has_weight, in[norm.has_weight ? 1 : 0]),
                parameter(norm.has_bias, in.back()));
}

std::optional<Expr> rms_norm(const Operation& operation, Operands in) {
  const auto& norm = operation.as<RowNorm>();
  const Expr& x = in[0];
  return with_parameters(x * inverse_root(row_mean(x * x), norm.eps).broadcast(x.shape()), norm,
                         in);
}

std::optional<Expr> layer_norm(const Operation& operation, Operands in) {
  const auto& norm = operation.as<RowNorm>();
  const Expr& x = in[0];
  const Shape& shape = x.shape();
  // Dividing first keeps the sum from overflowing.
  const Expr rough = divided(x, shape.back()).reduced(prim::reduce_sum);
  // The mean of the deviations is the rounding error of the first mean. Left in, it would be all
  // that there is of a constant row, and be magnified like a real deviation.
  const Expr deviations = x - rough.broadcast(shape);
  const Expr drift = row_mean(deviations);
  const Expr squares = row_mean(deviations * deviations);
  // With a finite correction, an overflow leaves an infinite variance and no NaN.
  const Expr correction = apply(prim::min, drift * drift, drift.like(largest(x.dtype())));
  const Expr variance = apply(prim::abs, squares - correction);
  return with_parameters(
      (x - (rough + drift).broadcast(shape)) * inverse_root(variance, norm.eps).broadcast(shape),
      norm, in);
}

TensorType vector_norm_rule(const Operation& operation, OperandTypes operands) {
  TensorType type = rows<is_real>(operation, operands);
  type.shape.back() = 1;
  return type;
}

std::optional<Expr> vector_norm(const Operation& operation, Operands in) {
  using enum NormOrder;
  const auto& [order, power, root] = operation.as<VectorNorm>();
  const Expr& x = in[0];
  if (order == zero) return (x != x.like(0)).to(x.dtype()).reduced(prim::reduce_sum);
  if (same(x.shape().back(), 1)) return apply(prim::abs, x);
  if (order == two) return apply(prim::sqrt, (x * x).reduced(prim::reduce_sum));
  const Expr sizes = apply(prim::abs, x);
  if (order == one) return sizes.reduced(prim::reduce_sum);
  if (order != other) return sizes.reduced(order == infinity ? prim::reduce_max : prim::reduce_min);
  const Expr sums = apply(prim::pow, sizes, sizes.like(power)).reduced(prim::reduce_sum);
  return apply(prim::pow, sums, sums.like(root));
}

template <class Struct>
TensorType over_axes(const Operation& operation, OperandTypes operands) {
  TensorType type = uniform<1, is_real>(operation, operands);
  return {type.dtype, with_ones(std::move(type.shape), operation.as<Struct>().axes)};
}

std::optional<Expr> logsumexp(const Operation& operation, Operands in) {
  const std::vector<Dim>& axes = operation.as<Reduction>().axes;
  const Expr& x = in[0];
  const Expr peak = reduced(prim::reduce_max, x, axes);
  const Expr shift = select(apply(prim::abs, peak) == infinity_like(peak), peak.like(0), peak);
  const Expr powers = apply(prim::exp, x - shift.broadcast(x.shape()));
  return apply(prim::log, reduced(prim::reduce_sum, powers, axes)) + shift;
}

/// The power of two that brings the squares of differences up to `spread` into range, with room for
/// their sum.
Expr scale_for(const Expr& spread) {
  const bool wide = spread.dtype() == f64;
  const double limit = wide ? 0x1p400 : 0x1p40;
  const double factor = wide ? 0x1p640 : 0x1p88;
  return select(spread.like(limit) < spread, spread.like(1 / factor),
                select(spread < spread.like(1 / limit), spread.like(factor), spread.like(1)));
}

/// A variance as `scaled / (scale * scale)`, which may be out of range where its root is not.
struct ScaledVariance {
  Expr scaled, scale;
};

/// The corrected two-pass method: the deviations from a rounded mean add up to its error, which is
/// then taken out of their squares.
ScaledVariance scaled_variance(const Variance& settings, const Expr& x) {
  const auto reduce = [&](Op reduction, const Expr& terms) {
    return reduced(reduction, terms, settings.axes);
  };
  Dim terms = 1;
  for (const Dim& axis : settings.axes) terms = terms * x.shape()[axis.value()];
  const Expr lowest = reduce(prim::reduce_min, x);
  const Expr highest = reduce(prim::reduce_max, x);
  const Expr count = lowest.like(terms);
  // Held within the data, the mean is exact if they are constant, and finite if the sum is not.
  const Expr mean =
      apply(prim::min, apply(prim::max, reduce(prim::reduce_sum, x) / count, lowest), highest);
  const Expr scale = select(lowest < highest, scale_for(highest - lowest), count.like(1));
  const Expr deviations = x * scale.broadcast(x.shape()) - (mean * scale).broadcast(x.shape());
  const Expr drift = reduce(prim::reduce_sum, deviations);
  const Expr squares = reduce(prim::reduce_sum, deviations * deviations) - drift * (drift / count);
  const Expr freedom = count - count.like(settings.correction);
  const Expr zero = count.like(0);
  return {apply(prim::max, zero, squares) / apply(prim::max, freedom, zero), scale};
}

std::optional<Expr> variance(const Operation& operation, Operands in) {
  const auto [scaled, scale] = scaled_variance(operation.as<Variance>(), in[0]);
  return scaled / scale / scale;
}

std::optional<Expr> standard_deviation(const Operation& operation, Operands in) {
  const auto [scaled, scale] = scaled_variance(operation.as<Variance>(), in[0]);
  return apply(prim::sqrt, scaled) / scale;
}

}  // namespace

std::string_view name_of(NormOrder order) {
  constexpr std::array<std::string_view, 6> kNames = {"0", "1", "2", "inf", "-inf", "other"};
  return kNames[static_cast<std::size_t>(order)];
}

Expr reduced(Op reduction, Expr x, std::span<const Dim> axes) {
  const Shape result = with_ones(x.shape(), axes);
  // Each run of neighbouring axes is one row, so that a row's elements are evenly spaced.
  for (std::size_t end = axes.size(); end > 0;) {
    std::size_t begin = end - 1;
    while (begin > 0 && axes[begin - 1].value() + 1 == axes[begin].value()) --begin;
    x = with_row(x, axes[begin].value(), axes[end - 1].value() + 1).reduced(reduction);
    end = begin;
  }
  return x.reshaped(result);
}

Expr inverse_root(const Expr& squares, const Constant& eps) {
  return squares.like(1) / apply(prim::sqrt, squares + squares.like(eps));
}

Expr affine(const Expr& x, const std::optional<Expr>& weight, const std::optional<Expr>& bias) {
  if (weight && bias) return apply(prim::fma, x, *weight, *bias);
  if (weight) return x * *weight;
  return bias ? x + *bias : x;
}

}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive softmax = composite("softmax", rows<is_real>, ir::softmax);
constexpr Primitive log_softmax = composite("log_softmax", rows<is_real>, ir::log_softmax);
constexpr Primitive layer_norm = composite("layer_norm", row_norm_rule, ir::layer_norm);
constexpr Primitive rms_norm = composite("rms_norm", row_norm_rule, ir::rms_norm);
constexpr Primitive vector_norm = composite("vector_norm", vector_norm_rule, ir::vector_norm);
constexpr Primitive logsumexp = composite("logsumexp", over_axes<Reduction>, ir::logsumexp);
constexpr Primitive variance = composite("variance", over_axes<Variance>, ir::variance);
constexpr Primitive standard_deviation =
    composite("standard_deviation", over_axes<Variance>, ir::standard_deviation);

}  // namespace lt::prim
