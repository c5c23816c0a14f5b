#pragma once

// Matrix products and the layers of neural networks.

#include <lt/tensor.h>

#include <optional>

namespace lt {

LT_API Tensor matmul(const Input& x, const Tensor& y);
/// `x @ weight.T + bias`.
LT_API Tensor linear(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias = {});
LT_API Tensor layer_norm(const Input& x, const Shape& normalized_shape,
                         const std::optional<Tensor>& weight = {},
                         const std::optional<Tensor>& bias = {}, Real eps = 1e-5);
/// `x` over its `p`-norm along `dim`, or over `eps` where that is larger.
LT_API Tensor normalize(const Input& x, Real p = 2.0, Axis dim = 1, Real eps = 1e-12);
/// Operands are [..., heads, tokens, width]. A boolean mask is true where a key takes part; any
/// other is added to the scores. A query that sees no key gives zeros.
LT_API Tensor scaled_dot_product_attention(const Input& query, const Tensor& key,
                                           const Tensor& value,
                                           const std::optional<Tensor>& attn_mask = {},
                                           bool is_causal = false, std::optional<Real> scale = {},
                                           bool enable_gqa = false);

}  // namespace lt
