// Normalisations.

#include <lt/ops/nn.h>

#include <cmath>

#include "ops/arguments.h"

namespace lt {

using ops::apply;
using ops::Call;
using ops::describe;
using ops::Expr;
using ops::Op;

namespace {

Expr row_mean(const Expr& rows) {
  const Expr sums = rows.reduced(Op::reduce_sum);
  return sums / sums.like(rows.shape().back());
}

/// Of each row.
Expr norm(const Expr& rows, double p) {
  if (p == 2) return apply(Op::sqrt, (rows * rows).reduced(Op::reduce_sum));
  if (p == 0) return (rows != rows.like(0)).to(rows.dtype()).reduced(Op::reduce_sum);
  const Expr sizes = apply(Op::abs, rows);
  if (p == 1) return sizes.reduced(Op::reduce_sum);
  if (std::isinf(p)) return sizes.reduced(p > 0 ? Op::reduce_max : Op::reduce_min);
  const auto power = [](const Expr& base, double exponent) {
    return apply(Op::exp,
                 apply(Op::log, base) * Expr::argument(exponent, base.dtype(), base.shape()));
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

}  // namespace

Tensor layer_norm(const Input& x, const Shape& normalized_shape,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  Real eps) {
  const Call call("layer_norm", x);
  ops::require_real(x);
  if (normalized_shape.empty())
    ops::fail(ErrorKind::shape, "the normalized shape must have a dimension");
  require_ending(x, normalized_shape, /*whole=*/false,
                 "the tensor must end in the normalized shape");
  const std::size_t kept = x.shape().size() - normalized_shape.size();
  const Dim length = ir::product(std::span(x.shape()).subspan(kept));
  Shape shape = x.shape();
  shape.resize(kept);
  shape.push_back(length);

  const Expr rows = Expr::widened(x).reshaped(shape);
  const Expr centred = rows - row_mean(rows).broadcast(shape);
  const Expr variance = row_mean(centred * centred);
  const Expr deviation =
      apply(Op::sqrt, variance + Expr::argument(eps.value(), rows.dtype(), variance.shape()));
  Expr result = centred * (deviation.like(1) / deviation).broadcast(shape);

  const auto parameter = [&](const Tensor& tensor) {
    if (tensor.dtype() != rows.dtype()) ops::require_same_type(x, tensor);
    require_ending(tensor, normalized_shape, /*whole=*/true,
                   "the weight and the bias must have the normalized shape");
    return Expr::widened(tensor).reshaped({length}).broadcast(shape);
  };
  if (weight && bias) {
    result = apply(Op::fma, result, parameter(*weight), parameter(*bias));
  } else if (weight || bias) {
    result = weight ? result * parameter(*weight) : result + parameter(*bias);
  }
  return result.reshaped(x.shape()).tensor(x.dtype());
}

Tensor normalize(const Input& x, Real p, Axis dim, Real eps) {
  const Call call("normalize", x);
  return ops::along(x, dim, [&](const Expr& rows) {
    const Expr norms = norm(rows, p.value());
    const Expr least = Expr::argument(eps.value(), norms.dtype(), norms.shape());
    return rows / apply(Op::max, least, norms).broadcast(rows.shape());
  });
}

}  // namespace lt
