#pragma once

// Matrix products and the layers of neural networks.

#include <lt/tensor.h>

#include <optional>
#include <string_view>
#include <vector>

namespace lt {

LT_API Tensor matmul(const Input& x, const Tensor& y);
/// [batch, m, k] by [batch, k, n].
LT_API Tensor bmm(const Input& x, const Tensor& y);
/// The `i32` product of matrices, or of batches of them, that are each `i8` or `u8`. It is exact
/// unless a sum overflows, and then wraps.
LT_API Tensor int_mm(const Input& x, const Tensor& y);
LT_API Tensor dot(const Input& x, const Tensor& y);
/// Along `dim`, whose size is 3.
LT_API Tensor cross(const Input& x, const Tensor& y, Axis dim = -1);
/// The `p`-norm distance from each row of `x` to each row of `y`.
LT_API Tensor cdist(const Input& x, const Tensor& y, Real p = 2.0);
/// Each norm counts as at least `eps`.
LT_API Tensor cosine_similarity(const Input& x, const Tensor& y, Axis dim = 1, Real eps = 1e-8);
LT_API Tensor outer(const Input& x, const Tensor& y);
/// As in `einsum({a, b}, "bij,bjk->bik")`. The tensors are contracted from left to right.
LT_API Tensor einsum(const std::vector<Tensor>& tensors, std::string_view equation,
                     Location where = Location::current());
/// `x @ weight.T + bias`.
LT_API Tensor linear(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias = {});
LT_API Tensor layer_norm(const Input& x, const Shape& normalized_shape,
                         const std::optional<Tensor>& weight = {},
                         const std::optional<Tensor>& bias = {}, Real eps = 1e-5);
LT_API Tensor rms_norm(const Input& x, const Shape& normalized_shape,
                       const std::optional<Tensor>& weight = {}, Real eps = 1e-6);
LT_API Tensor group_norm(const Input& x, const Dim& num_groups,
                         const std::optional<Tensor>& weight = {},
                         const std::optional<Tensor>& bias = {}, Real eps = 1e-5);
/// Normalises each channel of each example of [batch, channels, ...] by its own statistics.
LT_API Tensor instance_norm(const Input& x, const std::optional<Tensor>& weight = {},
                            const std::optional<Tensor>& bias = {}, Real eps = 1e-5);
/// For inference: with the statistics given.
LT_API Tensor batch_norm(const Input& x, const Tensor& running_mean, const Tensor& running_var,
                         const std::optional<Tensor>& weight = {},
                         const std::optional<Tensor>& bias = {}, Real eps = 1e-5);
/// For training: with the statistics of `x`, towards which it moves the running ones in place.
LT_API Tensor batch_norm_training(const Input& x, const Tensor& running_mean,
                                  const Tensor& running_var,
                                  const std::optional<Tensor>& weight = {},
                                  const std::optional<Tensor>& bias = {}, Real momentum = 0.1,
                                  Real eps = 1e-5);
/// `x` over its `p`-norm along `dim`, or over `eps` where that is larger.
LT_API Tensor normalize(const Input& x, Real p = 2.0, Axis dim = 1, Real eps = 1e-12);
/// Operands are [..., heads, tokens, width]. A boolean mask is true where a key takes part; any
/// other is added to the scores. A query that sees no key gives zeros.
LT_API Tensor scaled_dot_product_attention(const Input& query, const Tensor& key,
                                           const Tensor& value,
                                           const std::optional<Tensor>& attn_mask = {},
                                           Flag is_causal = false, std::optional<Real> scale = {},
                                           Flag enable_gqa = false);

/// Which corner of the scores a causal mask is aligned with, if queries and keys differ in number.
enum class Causal : std::uint8_t {
  top_left,      ///< The first query sees the first key alone, as with `is_causal`.
  bottom_right,  ///< The last query sees all keys: for new tokens after those in a cache.
};
/// `scaled_dot_product_attention` with either kind of causal mask.
LT_API Tensor causal_attention(const Input& query, const Tensor& key, const Tensor& value,
                               Causal causal, const std::optional<Tensor>& attn_mask = {},
                               std::optional<Real> scale = {}, Flag enable_gqa = false);

struct AttentionOptions {
  std::optional<Tensor> mask{};  ///< As for `scaled_dot_product_attention`.
  std::optional<Causal> causal{};
  std::optional<Real> scale{};
  /// Integers, one for each example: how many of its first keys and queries are not padding. The
  /// other queries give zeros. `Causal::bottom_right` aligns the last query with the last key.
  std::optional<Tensor> key_lengths{}, query_lengths{};
  /// With `causal`, a query sees only so many keys, the one that it is aligned with included.
  std::optional<std::int64_t> window{};
};
/// Operands are [..., heads, tokens, width]. Keys and values may have fewer heads than the query,
/// and beside an `f32` query a half type. No work is spent on what lengths or a window leave out.
LT_API Tensor attention(const Input& query, const Tensor& key, const Tensor& value,
                        const AttentionOptions& options = {});

}  // namespace lt
