// Normalisations.

#include <lt/ops/linalg.h>
#include <lt/ops/nn.h>

#include <lt/grad.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/reduce.h>
#include <cmath>

#include "ir/primitives/nn/normalization.h"
#include "ir/primitives/rearrangement.h"
#include "ops/indexing/indexing.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::Op;
using ops::OpScope;
using ops::to_tensor;
using ops::widened;

namespace {

/// Of each row.
Expr norm(const Expr& rows, double p) {
  using enum ir::NormOrder;
  ir::VectorNorm settings{other};
  if (p == 0) settings.order = zero;
  if (p == 1) settings.order = one;
  if (p == 2) settings.order = two;
  if (std::isinf(p)) settings.order = p > 0 ? infinity : minus_infinity;
  if (settings.order == other)
    settings = {other, ops::attribute_for(rows, p), ops::attribute_for(rows, 1 / p)};
  return {{prim::vector_norm, settings}, {rows}};
}

void require_ending(const Tensor& tensor, const Shape& ending, bool whole,
                    std::string_view expectation) {
  const Shape& shape = tensor.shape();
  const auto got = [&] { return describe(tensor) + " and " + to_string(ending); };
  ops::require({whole ? ops::Relation::equal : ops::Relation::at_most, ending.size(), shape.size(),
                expectation},
               got);
  for (std::size_t i = 0; i < ending.size(); ++i) {
    ops::require(
        {ops::Relation::equal, shape[shape.size() - ending.size() + i], ending[i], expectation},
        got);
  }
}

/// The weight or the bias of a norm of `x`. Those of a half tensor may be `f32`.
template <class Shaped>
std::optional<Expr> parameter(const Tensor& x, const std::optional<Tensor>& given,
                              const Shaped& shaped) {
  if (!given) return std::nullopt;
  if (given->dtype() != arithmetic_type(x.dtype())) ops::require_same_type(x, *given);
  return shaped(*given);
}

Tensor over_last_sizes(const Tensor& x, const Shape& normalized_shape,
                       const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                       Real eps, Op composite) {
  ops::require_real(x);
  if (normalized_shape.empty())
    ops::fail(ErrorKind::shape, "the normalized shape must have a dimension");
  require_ending(x, normalized_shape, /*whole=*/false,
                 "the tensor must end in the normalized shape");
  const std::size_t kept = x.shape().size() - normalized_shape.size();
  Shape shape = x.shape();
  shape.resize(kept);
  shape.push_back(ir::product(std::span(x.shape()).subspan(kept)));
  const auto shaped = [&](const Tensor& tensor) {
    require_ending(tensor, normalized_shape, /*whole=*/true,
                   "the weight and the bias must have the normalized shape");
    return widened(tensor).reshaped({shape.back()});
  };
  std::vector<Expr> operands = {widened(x).reshaped(shape)};
  for (const std::optional<Tensor>* given : {&weight, &bias}) {
    if (const std::optional<Expr> operand = parameter(x, *given, shaped))
      operands.push_back(*operand);
  }
  const ir::RowNorm settings{ops::attribute_for(operands[0], eps), weight.has_value(),
                             bias.has_value()};
  return to_tensor(Expr({composite, settings}, operands).reshaped(x.shape()), x.dtype());
}

Expr with_channels(const Tensor& x) {
  ops::require_real(x);
  if (x.rank() < 2)
    ops::fail(ErrorKind::shape,
              "the tensor must be [batch, channels, ...], but got " + describe(x));
  return widened(x);
}

Tensor channel_affine(const Tensor& x, const Expr& values, const std::optional<Tensor>& weight,
                      const std::optional<Tensor>& bias) {
  const auto shaped = [&](const Tensor& tensor) {
    return ops::per_channel(tensor, values.dtype(), x.shape());
  };
  const std::optional<Expr> factor = parameter(x, weight, shaped);
  return to_tensor(affine(values, factor, parameter(x, bias, shaped)), x.dtype());
}

}  // namespace

Tensor layer_norm(const Input& x, const Shape& normalized_shape,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  Real eps) {
  const OpScope scope("layer_norm", x);
  return over_last_sizes(x, normalized_shape, weight, bias, eps, prim::layer_norm);
}

Tensor rms_norm(const Input& x, const Shape& normalized_shape, const std::optional<Tensor>& weight,
                Real eps) {
  const OpScope scope("rms_norm", x);
  return over_last_sizes(x, normalized_shape, weight, {}, eps, prim::rms_norm);
}

Tensor group_norm(const Input& x, const Dim& num_groups, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, Real eps) {
  const OpScope scope("group_norm", x);
  const Expr values = with_channels(x);
  constexpr std::string_view kDivides = "the groups must divide the channels";
  const auto got = [&] { return to_string(num_groups) + " for " + describe(x); };
  ops::require({ops::Relation::at_most, 1, num_groups, kDivides}, got);
  ops::require({ops::Relation::equal, x.dim(1) % num_groups, 0, kDivides}, got);
  const Shape groups = {x.dim(0), num_groups,
                        x.dim(1) / num_groups * ir::product(std::span(x.shape()).subspan(2))};
  const Expr standardized({prim::layer_norm, ir::RowNorm{ops::attribute_for(values, eps)}},
                          {values.reshaped(groups)});
  return channel_affine(x, standardized.reshaped(x.shape()), weight, bias);
}

Tensor instance_norm(const Input& x, const std::optional<Tensor>& weight,
                     const std::optional<Tensor>& bias, Real eps) {
  const OpScope scope("instance_norm", x);
  const Expr values = with_channels(x);
  const Expr standardized(
      {prim::layer_norm, ir::RowNorm{ops::attribute_for(values, eps)}},
      {values.reshaped({x.dim(0), x.dim(1), ir::product(std::span(x.shape()).subspan(2))})});
  return channel_affine(x, standardized.reshaped(x.shape()), weight, bias);
}

Tensor batch_norm(const Input& x, const Tensor& running_mean, const Tensor& running_var,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  Real eps) {
  const OpScope scope("batch_norm", x);
  if (ir::same(ir::product(x.shape()), 0)) return x.clone();
  const Expr values = with_channels(x);
  ops::require_real(running_mean);
  ops::require_real(running_var);
  const Tensor scale = to_tensor(
      inverse_root(expr_of(running_var).to(values.dtype()), ops::attribute_for(values, eps)));
  const auto shaped = [&](const Tensor& tensor) {
    return ops::per_channel(tensor, values.dtype(), x.shape());
  };
  return channel_affine(x, (values - shaped(running_mean)) * shaped(scale), weight, bias);
}

Tensor batch_norm_training(const Input& x, const Tensor& running_mean, const Tensor& running_var,
                           const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                           Real momentum, Real eps) {
  const OpScope scope("batch_norm_training", x);
  const Expr values = with_channels(x);
  const Dim count = x.dim(0) * ir::product(std::span(x.shape()).subspan(2));
  ops::require({ops::Relation::unequal, count, 1, "a channel must not have just one element"},
               [&] { return describe(x); });
  // Channels that fill a vector go last, where a convolution has them. Each sum is then one pass.
  constexpr std::int64_t kLeastInnerChannels = 8;
  const std::int64_t last = x.dim(1).max() >= kLeastInnerChannels ? x.rank() - 1 : 1;
  const Expr ordered = with_axis_moved(values, 1, last);
  std::vector<Dim> axes;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != last) axes.emplace_back(axis);
  }
  const auto mean_of = [&](const Expr& terms) {
    const Expr sums = reduced(prim::reduce_sum, terms, axes);
    return sums / sums.like(count);
  };
  const Expr mean = mean_of(ordered);
  const Expr deviations = ordered - mean.broadcast(ordered.shape());
  const Expr variance = mean_of(deviations * deviations);
  const Expr scale = inverse_root(variance, ops::attribute_for(values, eps));
  const auto per_channel = [&](const Tensor& tensor) {
    return ops::per_channel(tensor, values.dtype(), {1, x.dim(1)}).reshaped(mean.shape());
  };
  const auto shaped = [&](const Tensor& tensor) {
    return per_channel(tensor).broadcast(ordered.shape());
  };
  const Expr normalized = affine(deviations * scale.broadcast(ordered.shape()),
                                 parameter(x, weight, shaped), parameter(x, bias, shaped));
  Tensor result = to_tensor(with_axis_moved(normalized, last, 1), x.dtype());

  const auto moved = [&](const Tensor& running, const Expr& now) {
    ops::require_real(running);
    ops::View::of(running).check_writable();
    const Expr old = per_channel(running);
    const Expr share = old.like(ops::attribute_for(values, momentum));
    const Expr next =
        select(old.like(count) == old.like(0), old, (old.like(1) - share) * old + share * now);
    return stop_gradient(to_tensor(next.reshaped(running.shape()), running.dtype()));
  };
  const Tensor next_mean = moved(running_mean, mean);
  const Tensor next_var =
      moved(running_var, variance * (variance.like(count) / variance.like(count - 1)));
  running_mean.copy_(next_mean);
  running_var.copy_(next_var);
  return result;
}

Tensor normalize(const Input& x, Real p, Axis dim, Real eps) {
  const OpScope scope("normalize", x);
  return ops::along(x, dim, [&](const Expr& rows) {
    const Expr norms = norm(rows, p.value());
    const Expr least = Expr::argument(eps.value(), norms.dtype(), norms.shape());
    return rows / apply(prim::max, least, norms).broadcast(rows.shape());
  });
}

Tensor linalg::vector_norm(const Input& x, Real ord, const Dims& dims, Flag keepdim) {
  const OpScope scope("linalg::vector_norm", x);
  ops::require_real(x);
  const std::vector<bool> reduced =
      dims.empty() ? std::vector(x.rank(), true) : ops::axes_of(dims, x.rank());
  Dims order;
  Shape rows;
  Shape result;
  Dim length = 1;
  for (std::int64_t i = 0; i < x.rank(); ++i) {
    order.insert(reduced[i] ? order.end() : order.begin() + std::ssize(rows), i);
    if (reduced[i]) length = length * x.dim(i);
    if (!reduced[i]) rows.push_back(x.dim(i));
    if (!reduced[i] || keepdim) result.push_back(reduced[i] ? 1 : x.dim(i));
  }
  if (ord.value() < 0 || std::isinf(ord.value())) {
    ops::require({ops::Relation::at_most, 1, length,
                  "for this order, the reduced dimensions must not be empty"},
                 [&] { return describe(x); });
  }
  rows.push_back(length);
  return to_tensor(norm(widened(x.permute(order)).reshaped(rows), ord.value()).reshaped(result),
                   x.dtype());
}

}  // namespace lt
