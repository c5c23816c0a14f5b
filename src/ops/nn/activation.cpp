#include <lt/ops/elementwise.h>

#include "ir/primitives/activation.h"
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

}  // namespace lt
