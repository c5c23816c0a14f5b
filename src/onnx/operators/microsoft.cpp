// What ONNX Runtime's optimiser writes into BERT-like models.

#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

Tensor plus_optional(const Tensor& x, const Call& call, std::size_t i) {
  return call.has(i) ? x + call[i] : x;
}

template <Approximate Form>
Values biased_gelu(const Call& call) {
  return gelu(plus_optional(widened(call[0]), call, 1), Form).to(call[0].dtype());
}

Values quick_gelu(const Call& call) {
  const Tensor x = widened(call[0]);
  return (x * sigmoid(x * call.real("alpha", 1.702))).to(call[0].dtype());
}

Tensor normalized(const Call& call, const Tensor& x, std::size_t weight) {
  return plus_optional(
             layer_norm(x, {x.dim(-1)}, {}, {}, call.real("epsilon", 1e-12)) * call[weight], call,
             weight + 1)
      .to(call[weight].dtype());
}

/// The two outputs in between are for training.
Values with_sum(const Call& call, const Tensor& y, const Tensor& sum) {
  if (call.wants(1) || call.wants(2)) return y;
  return {y, Value(), Value(), sum.to(y.dtype())};
}

Values skip_layer_norm(const Call& call) {
  const Tensor x = plus_optional(widened(call[0]), call, 4) + call[1];
  return with_sum(call, normalized(call, x, 2), x);
}

Values skip_rms_norm(const Call& call) {
  const Tensor x = plus_optional(widened(call[0]), call, 3) + call[1];
  return with_sum(
      call,
      (rms_norm(x, {x.dim(-1)}, {}, call.real("epsilon", 1e-12)) * call[2]).to(call[0].dtype()), x);
}

Values embed_layer_norm(const Call& call) {
  const Tensor ids = call[0];
  require_rank(ids, 2);
  Tensor x = widened(embedding(call[2], ids)) +
             embedding(call[3], call.has(8) ? call[8] : arange(ids.dim(1)));
  if (call.has(1)) x = x + embedding(call[4], call[1]);
  const Tensor lengths = call.has(7) ? (call[7] == 1).sum(1).to(i32) : zeros({ids.dim(0)}, i32);
  return {normalized(call, x, 5), lengths, x.to(call[2].dtype())};
}

/// Whether each key is visible, in a shape that broadcasts to the scores. The mask has flags for
/// the keys or for each query's keys. Or it has where each example ends, and perhaps then where
/// each starts.
Tensor visible_keys(const Tensor& mask, const Dim& batch, const Dim& keys) {
  require_rank(mask, 1, 3);
  if (mask.rank() == 3) return (mask > 0).unsqueeze(1);
  if (mask.rank() == 2) return (mask > 0).unsqueeze(1).unsqueeze(1);
  const Tensor key = arange(keys);
  if (!surely_equal(mask.dim(0), batch * 2)) return key < along(mask.reshape({batch}), 0, 4);
  return (key < along(mask.narrow(0, 0, batch), 0, 4)) &
         (key >= along(mask.narrow(0, batch, batch), 0, 4));
}

/// The operands are [batch, heads, tokens, width].
Tensor attended(const Call& call, const std::array<Tensor, 3>& operands, std::size_t mask,
                std::size_t bias) {
  const auto& [query, key, value] = operands;
  std::optional<Tensor> added = call.has(bias) ? std::optional(call[bias].to(f32)) : std::nullopt;
  if (call.has(mask)) {
    const Tensor hidden = where(visible_keys(call[mask], query.dim(0), key.dim(2)), 0.0,
                                call.real("mask_filter_value", -10000));
    added = added ? *added + hidden : hidden;
  }
  const double given = call.real("scale", 0);
  const std::optional<Real> scale = given != 0 ? std::optional<Real>(given) : std::nullopt;

  return merge_heads(call.flag("unidirectional")
                         ? causal_attention(query, key, value, Causal::bottom_right, added, scale)
                         : scaled_dot_product_attention(query, key, value, added, false, scale));
}

Values projected_attention(const Call& call) {
  call.refuse_inputs_from(6);
  const Tensor all = plus_optional(matmul(call[0], call[1]), call, 2);
  Shape widths = call.integers("qkv_hidden_sizes");
  if (widths.empty()) widths.assign(3, all.dim(-1) / 3);
  require_length(widths.size(), 3, "the list of hidden sizes");
  const std::vector<Tensor> parts = all.split_with_sizes(widths, -1);
  std::array<Tensor, 3> operands;
  for (std::size_t i = 0; i < 3; ++i) {
    operands[i] = split_heads(parts[i], call.integer("num_heads"));
    if (i > 0 && call.has(4)) operands[i] = cat({call[4][i - 1], operands[i]}, 2);
  }
  const Tensor y = attended(call, operands, 3, 5);
  return call.wants(1) ? Values{y, stack({operands[1], operands[2]})} : Values(y);
}

Values multi_head_attention(const Call& call) {
  std::array<Tensor, 3> operands;
  Dim used = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    // One tensor of five dimensions may hold all three operands, or the last two.
    const std::size_t source = call.has(i) ? i : static_cast<std::size_t>(call.has(1));
    Tensor x =
        call[source].rank() == 5 ? call[source].select(3, i - source).flatten(2) : call[source];
    // Keys and values that come in heads have their bias already.
    if (x.rank() == 3) {
      if (call.has(3)) x = x + call[3].narrow(0, used, x.dim(2));
      used = used + x.dim(2);
      x = split_heads(x, call.integer("num_heads"));
    }
    operands[i] = i > 0 && call.has(5 + i) ? cat({call[5 + i], x}, 2) : x;
  }
  if (call.has(8))
    fail(ErrorKind::unsupported,
         "a cache that is shared between past and present is not supported");
  call.refuse_inputs_from(9);
  if (call.flag("unidirectional") && !call.has(6))
    refuse_unless_equal(operands[0].dim(2), operands[1].dim(2),
                        "without a past, a causal mask needs as many queries as keys");
  return {attended(call, operands, 4, 5), operands[1], operands[2]};
}

constexpr std::array kOperators = {
    Operator{"com.microsoft.Attention", projected_attention,
             "num_heads unidirectional qkv_hidden_sizes mask_filter_value scale do_rotary=0 "
             "rotary_embedding_dim past_present_share_buffer=0"},
    Operator{"com.microsoft.BiasGelu", biased_gelu<Approximate::none>},
    Operator{"com.microsoft.EmbedLayerNormalization", embed_layer_norm, "epsilon mask_index_type"},
    Operator{"com.microsoft.FastGelu", biased_gelu<Approximate::tanh>},
    Operator{"com.microsoft.Gelu", biased_gelu<Approximate::none>},
    Operator{"com.microsoft.MultiHeadAttention", multi_head_attention,
             "num_heads unidirectional mask_filter_value scale"},
    Operator{"com.microsoft.QuickGelu", quick_gelu, "alpha"},
    Operator{"com.microsoft.SkipLayerNormalization", skip_layer_norm, "epsilon"},
    Operator{"com.microsoft.SkipSimplifiedLayerNormalization", skip_rms_norm, "epsilon"},
};

}  // namespace

std::span<const Operator> microsoft_operators() { return kOperators; }

}  // namespace lt::onnx
