#include <lt/ops/elementwise.h>

#include <algorithm>

#include "ir/primitives/nn/activation.h"
#include "ir/primitives/special.h"
#include "ops/arguments.h"

namespace lt {

using ops::Expr;
using ops::to_tensor;
using ops::widened;

namespace {

/// `attributes` gives those of the composite, for its widened operand.
template <class Attributes>
Tensor activation(const ir::Primitive& composite, const Input& x, const Attributes& attributes) {
  const ops::OpScope scope(composite.name, x);
  ops::require_real(x);
  const Expr v = widened(x);
  return to_tensor(Expr({composite, attributes(v)}, {v}), x.dtype());
}

Tensor activation(const ir::Primitive& composite, const Input& x) {
  return activation(composite, x, [](const Expr& /*v*/) { return ir::Attributes(); });
}

Tensor with_slope(const ir::Primitive& composite, const Input& x, Real slope) {
  return activation(composite, x,
                    [&](const Expr& v) { return ir::NegativeSlope{ops::attribute_for(v, slope)}; });
}

}  // namespace

Tensor sigmoid(const Input& x) {
  const ops::OpScope scope("sigmoid", x);
  return activation(prim::sigmoid, x.to(ops::as_real(x.dtype())));
}

Tensor silu(const Input& x) { return activation(prim::silu, x); }
Tensor mish(const Input& x) { return activation(prim::mish, x); }
Tensor hardswish(const Input& x) { return activation(prim::hardswish, x); }
Tensor hardsigmoid(const Input& x) { return activation(prim::hardsigmoid, x); }
Tensor elu(const Input& x, Real alpha) { return with_slope(prim::elu, x, alpha); }

Tensor leaky_relu(const Input& x, Real negative_slope) {
  return with_slope(prim::leaky_relu, x, negative_slope);
}

Tensor gelu(const Input& x, Approximate approximate) {
  return activation(prim::gelu, x,
                    [&](const Expr& /*v*/) { return ir::Gelu{approximate == Approximate::tanh}; });
}

Tensor softplus(const Input& x, Real beta, Real threshold) {
  return activation(prim::softplus, x, [&](const Expr& v) {
    return ir::Softplus{ops::attribute_for(v, beta), ops::attribute_for(v, threshold)};
  });
}

Tensor logsigmoid(const Input& x) { return activation(prim::logsigmoid, x); }

Tensor selu(const Input& x) {
  const ops::OpScope scope("selu", x);
  ops::require_real(x);
  return (elu(x.to(arithmetic_type(x.dtype())), 1.6732632423543772) * 1.0507009873554805)
      .to(x.dtype());
}

Tensor celu(const Input& x, Real alpha) {
  const ops::OpScope scope("celu", x);
  ops::require_real(x);
  if (alpha.value() == 0) ops::fail(ErrorKind::value, "alpha must not be 0");
  const Tensor v = x.to(arithmetic_type(x.dtype()));
  // A power that overflows would make the gradient NaN, even where it is not chosen.
  return where(v > 0, v, expm1(where(v > 0, 0, v) / alpha.value()) * alpha.value()).to(x.dtype());
}

Tensor hardtanh(const Input& x, Real min_val, Real max_val) {
  const ops::OpScope scope("hardtanh", x);
  ops::reject_boolean(x.dtype());
  if (min_val.value() > max_val.value())
    ops::fail(ErrorKind::value, "min_val must not exceed max_val");
  const auto limit = [&](Real value) {
    ops::require_fit(value.value(), x.dtype());
    if (is_floating(x.dtype())) return Operand(value.value());
    return Operand(static_cast<std::int64_t>(std::clamp(value.value(), -0x1p62, 0x1p62)));
  };
  if (!is_floating(x.dtype())) return clamp(x, limit(min_val), limit(max_val));
  const Expr v = widened(x);
  const auto bound = [&](Real value) {
    return ops::operand_as(limit(value), x.dtype(), v.dtype(), x.shape());
  };
  return to_tensor(Expr({prim::clamp, ir::Clamp{true, true, /*is_flat_at_bounds=*/true}},
                        {v, bound(min_val), bound(max_val)}),
                   x.dtype());
}

Tensor prelu(const Input& x, const Tensor& weight) {
  const ops::OpScope scope("prelu", x);
  ops::require_real(x);
  ops::require_same_type(x, weight);
  if (weight.rank() > 1)
    ops::fail(ErrorKind::shape,
              "the weight must have at most one dimension, but got " + ops::describe(weight));
  Shape channels = std::vector<Dim>(std::max<std::int64_t>(x.rank() - 1, 0), 1);
  if (!channels.empty()) channels[0] = ir::product(weight.shape());
  const Tensor slopes = weight.reshape(channels).expand(x.shape());
  return where(x > 0, x, x * slopes);
}

Tensor glu(const Input& x, Axis dim) {
  const ops::OpScope scope("glu", x);
  ops::require_real(x);
  const Dim size = x.dim(ops::existing_axis(dim, x));
  ops::require({ops::Relation::equal, size % 2, 0, "the dimension's size must be even"},
               [&] { return ops::describe(x); });
  const Tensor v = x.to(arithmetic_type(x.dtype()));
  return (v.narrow(dim, 0, size / 2) * sigmoid(v.narrow(dim, size / 2, size / 2))).to(x.dtype());
}

}  // namespace lt
