// Normalisations.

#include <lt/ops/linalg.h>
#include <lt/ops/nn.h>

#include <cmath>

#include "ops/indexing.h"

namespace lt {

using ops::apply;
using ops::Call;
using ops::describe;
using ops::Expr;
using ops::Op;

namespace {

/// Of each row.
Expr norm(const Expr& rows, double p) {
  if (p != 0 && ir::same(rows.shape().back(), 1)) return apply(Op::abs, rows);
  if (p == 2) return apply(Op::sqrt, (rows * rows).reduced(Op::reduce_sum));
  if (p == 0) return (rows != rows.like(0)).to(rows.dtype()).reduced(Op::reduce_sum);
  const Expr sizes = apply(Op::abs, rows);
  if (p == 1) return sizes.reduced(Op::reduce_sum);
  if (std::isinf(p)) return sizes.reduced(p > 0 ? Op::reduce_max : Op::reduce_min);
  const auto power = [](const Expr& base, double exponent) {
    return apply(Op::pow, base, Expr::argument(exponent, base.dtype(), base.shape()));
  };
  return power(power(sizes, p).reduced(Op::reduce_sum), 1 / p);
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

Expr inverse_root(const Expr& squares, Real eps) {
  return squares.like(1) /
         apply(Op::sqrt, squares + Expr::argument(eps.value(), squares.dtype(), squares.shape()));
}

/// Each row over the root of its mean square, after taking away its mean if `centre`.
Expr standardized(const Expr& rows, Real eps, bool centre) {
  const Shape& shape = rows.shape();
  // A product is ready sooner than a quotient, and each row waits for it.
  const auto share = [&](const Expr& x) {
    const Dim& count = shape.back();
    return x * (count.is_constant() ? x.like(1 / static_cast<double>(count.value()))
                                    : x.like(1) / x.like(count));
  };
  const auto mean_of = [&](const Expr& terms) { return share(terms.reduced(Op::reduce_sum)); };
  if (!centre) return rows * inverse_root(mean_of(rows * rows), eps).broadcast(shape);
  // The mean of the deviations is the rounding error of the first mean. Left in, it would be all
  // that there is of a constant row, and be magnified like a real deviation.
  const Expr rough = share(rows).reduced(Op::reduce_sum);  // In this order, it cannot overflow.
  const Expr deviations = rows - rough.broadcast(shape);
  const Expr drift = mean_of(deviations);
  const Expr squares = mean_of(deviations * deviations);
  // With a finite correction, an overflow leaves an infinite variance and no NaN.
  const Expr correction = apply(Op::min, drift * drift, drift.like(ops::largest(rows.dtype())));
  const Expr variance = apply(Op::abs, squares - correction);
  return (rows - (rough + drift).broadcast(shape)) * inverse_root(variance, eps).broadcast(shape);
}

/// `shaped` gives a parameter at the shape of `values`. Those of a half tensor may be `f32`.
template <class Shaped>
Expr affine(const Tensor& x, const Expr& values, const std::optional<Tensor>& weight,
            const std::optional<Tensor>& bias, const Shaped& shaped) {
  const auto parameter = [&](const Tensor& tensor) {
    if (tensor.dtype() != values.dtype()) ops::require_same_type(x, tensor);
    return shaped(tensor);
  };
  if (weight && bias) return apply(Op::fma, values, parameter(*weight), parameter(*bias));
  if (weight) return values * parameter(*weight);
  return bias ? values + parameter(*bias) : values;
}

Tensor over_last_sizes(const Tensor& x, const Shape& normalized_shape,
                       const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                       Real eps, bool centre) {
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
    return Expr::widened(tensor).reshaped({shape.back()}).broadcast(shape);
  };
  return affine(x, standardized(Expr::widened(x).reshaped(shape), eps, centre), weight, bias,
                shaped)
      .reshaped(x.shape())
      .tensor(x.dtype());
}

Expr with_channels(const Tensor& x) {
  ops::require_real(x);
  if (x.rank() < 2)
    ops::fail(ErrorKind::shape,
              "the tensor must be [batch, channels, ...], but got " + describe(x));
  return Expr::widened(x);
}

Tensor channel_affine(const Tensor& x, const Expr& values, const std::optional<Tensor>& weight,
                      const std::optional<Tensor>& bias) {
  const auto shaped = [&](const Tensor& tensor) {
    return ops::per_channel(tensor, values.dtype(), x.shape());
  };
  return affine(x, values, weight, bias, shaped).tensor(x.dtype());
}

}  // namespace

Tensor layer_norm(const Input& x, const Shape& normalized_shape,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  Real eps) {
  const Call call("layer_norm", x);
  return over_last_sizes(x, normalized_shape, weight, bias, eps, /*centre=*/true);
}

Tensor rms_norm(const Input& x, const Shape& normalized_shape, const std::optional<Tensor>& weight,
                Real eps) {
  const Call call("rms_norm", x);
  return over_last_sizes(x, normalized_shape, weight, {}, eps, /*centre=*/false);
}

Tensor group_norm(const Input& x, const Dim& num_groups, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, Real eps) {
  const Call call("group_norm", x);
  const Expr values = with_channels(x);
  constexpr std::string_view kDivides = "the groups must divide the channels";
  const auto got = [&] { return to_string(num_groups) + " for " + describe(x); };
  ops::require({ops::Relation::at_most, 1, num_groups, kDivides}, got);
  ops::require({ops::Relation::equal, x.dim(1) % num_groups, 0, kDivides}, got);
  const Shape groups = {x.dim(0), num_groups,
                        x.dim(1) / num_groups * ir::product(std::span(x.shape()).subspan(2))};
  return channel_affine(
      x, standardized(values.reshaped(groups), eps, /*centre=*/true).reshaped(x.shape()), weight,
      bias);
}

Tensor batch_norm(const Input& x, const Tensor& running_mean, const Tensor& running_var,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  Real eps) {
  const Call call("batch_norm", x);
  if (ir::same(ir::product(x.shape()), 0)) return x.clone();
  const Expr values = with_channels(x);
  ops::require_real(running_mean);
  ops::require_real(running_var);
  const Tensor scale = inverse_root(Expr::of(running_var).to(values.dtype()), eps).tensor();
  const auto shaped = [&](const Tensor& tensor) {
    return ops::per_channel(tensor, values.dtype(), x.shape());
  };
  return channel_affine(x, (values - shaped(running_mean)) * shaped(scale), weight, bias);
}

Tensor normalize(const Input& x, Real p, Axis dim, Real eps) {
  const Call call("normalize", x);
  return ops::along(x, dim, [&](const Expr& rows) {
    const Expr norms = norm(rows, p.value());
    const Expr least = Expr::argument(eps.value(), norms.dtype(), norms.shape());
    return rows / apply(Op::max, least, norms).broadcast(rows.shape());
  });
}

Tensor linalg::vector_norm(const Input& x, Real ord, const Dims& dims, Flag keepdim) {
  const Call call("linalg::vector_norm", x);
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
  return norm(Expr::widened(x.permute(order)).reshaped(rows), ord.value())
      .reshaped(result)
      .tensor(x.dtype());
}

}  // namespace lt
