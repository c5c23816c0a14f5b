#pragma once

#include <lt/dtype.h>

#include <algorithm>
#include <cstdint>

#include "kernels/strided.h"

namespace lt::kernels {

/// softmax(query @ key.T * scale + mask) @ value. Operands have type `dtype`, or beside `f32` a
/// half type.
struct Attention {
  DType dtype = f32;  ///< `f32` or `f64`.
  std::int64_t batch = 0, heads = 0, queries = 0, keys = 0, width = 0, value_width = 0;
  std::int64_t key_heads = 0;  ///< Divides `heads`; head h reads h / (heads / key_heads).
  Strided query;               ///< [batch, heads, queries, width]
  Strided key;                 ///< [batch, key_heads, keys, width]
  Strided value;               ///< [batch, key_heads, keys, value_width]
  Strided mask;                ///< [batch, heads, queries, keys], or without data for none.
  bool causal = false;         ///< Query i sees keys 0 to i + `lead()`.
  double scale = 1;
  void* out = nullptr;       ///< Row-major [batch, queries, heads, value_width].
  bool aligns_ends = false;  ///< Whether the last query, and not the first, has its key's position.
  std::int64_t window = 0;   ///< Unless 0, a causal query sees only the last so many of its keys.
  /// `i64` [batch, 2], or without data: how many of each example's queries and keys there are. The
  /// other queries give zeros.
  Strided lengths{};

  std::int64_t lead() const { return aligns_ends ? keys - queries : 0; }
  /// The first key that a query at this position sees. If it sees none, it is still a key.
  std::int64_t first_key(std::int64_t position) const {
    return window == 0 || position < window ? 0 : std::min(position - window + 1, keys - 1);
  }
};

/// The most that `attention` allocates for each head of each example.
double attention_bytes(DType dtype, double keys, double value_width);

/// Computes attention with an online softmax, as FlashAttention does, so only one block of scores
/// exists at a time. A query with no keys, or whose scores are all -inf, gives zeros. What
/// causality or a window hides from a query cannot reach its result, even if it is NaN. The bits of
/// the result do not depend on the number of threads.
void attention(const Attention& problem, int threads);

/// The gradients of attention's query, key and value.
struct AttentionGradient {
  Attention forward;  ///< Without half types, a window or lengths. Its `out` is not used.
  Strided cotangent;  ///< [batch, heads, queries, value_width]
  /// Row-major, and like `Attention::out` with the heads after the tokens.
  void *query = nullptr, *key = nullptr, *value = nullptr;
};

/// What `attention_gradient` allocates on each thread.
double attention_gradient_bytes(DType dtype, double keys);

/// A query that sees no key has no gradient. The bits do not depend on the number of threads.
void attention_gradient(const AttentionGradient& problem, int threads);

}  // namespace lt::kernels
