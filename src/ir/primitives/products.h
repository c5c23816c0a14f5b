#pragma once

// Matrix products, and the primitives that are built on them.

#include <array>

#include "ir/graph/expr.h"

namespace lt::ir {

/// Which keys query i of q sees, of k.
enum class Causality : std::uint8_t {
  none,          ///< All.
  top_left,      ///< Keys 0 to i.
  bottom_right,  ///< Keys 0 to i + k - q.
};

inline std::string_view name_of(Causality causality) {
  constexpr std::array<std::string_view, 3> kNames = {"none", "top_left", "bottom_right"};
  return kNames[static_cast<std::size_t>(causality)];
}

struct Attention {
  Constant scale;
  Causality causal = Causality::none;
  auto fields() { return ir::fields({{"scale", &scale}, {"causal", &causal}}); }
};

struct BoundedAttention {
  Constant scale;
  Causality causal = Causality::none;
  /// Unless 0, a causal query sees only the last so many of its keys.
  std::int64_t window = 0;
  auto fields() {
    return ir::fields({{"scale", &scale}, {"causal", &causal}, {"window", &window}});
  }
};

/// A matmul of any arithmetic type, as a sum over products.
Expr matmul_by_reduction(const Expr& a, const Expr& b);

}  // namespace lt::ir

namespace lt::prim {

/// ([batch..., m, k], [batch..., k, n]): [batch..., m, n].
extern const ir::Primitive matmul;
/// (query, key, value[, mask]) with `Attention`, as LT_ATTENTION.
extern const ir::Primitive attention;
/// (query, key, value[, mask], lengths) with `BoundedAttention`: attention in which each example
/// has only its first queries and keys. `lengths` is `i64` [batch, 2], and has their counts, which
/// fit. The other queries give zeros.
extern const ir::Primitive bounded_attention;
/// (query, key, value[, mask], cotangent of attention's result) with `Attention`: the cotangents of
/// the first three, one after the other in one dimension. Each is [batch, tokens, heads, width].
extern const ir::Primitive attention_gradient;

}  // namespace lt::prim
