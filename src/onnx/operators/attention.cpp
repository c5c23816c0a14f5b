#include "onnx/operators/attention.h"

#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

/// What to add to the scores: 0 where a key is visible.
Tensor bias_of(const Tensor& is_visible, DType dtype) {
  return where(is_visible, zeros({}, dtype), -kInfinity);
}

Tensor scores_of(const Call& call, const Tensor& query, const Tensor& key) {
  const Tensor products = matmul(query, for_each_head(key, query).transpose(2, 3));
  return call.attribute("scale") != nullptr
             ? products * call.real("scale", 1)
             : products * rsqrt(full({}, query.dim(3)).to(query.dtype()));
}

/// The sum of all the masks that the node has, if any. With `is_causal`, that of causality too.
std::optional<Tensor> bias_for(const Call& call, const Tensor& query, const Dim& keys,
                               bool is_causal) {
  std::optional<Tensor> bias;
  const auto add = [&](const Tensor& mask) {
    const Tensor term =
        mask.dtype() == boolean ? bias_of(mask, query.dtype()) : mask.to(query.dtype());
    bias = bias ? *bias + term : term;
  };
  if (call.has(3)) {
    // The mask may stop short of the last keys, which it then hides.
    const Tensor mask = call[3].dtype() == boolean ? call[3] : call[3].to(query.dtype());
    const Dim missing = call.version() < 24 ? 0 : keys - mask.dim(-1);
    add(padded(mask, {0}, {missing}, lowest_of(mask.dtype())));
  }
  const Tensor key = arange(keys);
  Tensor place = arange(query.dim(2)).unsqueeze(1) + (call.has(4) ? call[4].dim(2) : 0);
  if (call.has(6)) {
    const Tensor lengths = along(call[6], 0, 4);
    add(key < lengths);
    place = place + lengths - query.dim(2);
  }
  if (is_causal) add(key <= place);
  if (const std::int64_t left = call.integer("left_window_size", -1); left >= 0)
    add(place - key <= left);
  if (const std::int64_t right = call.integer("right_window_size", -1); right >= 0)
    add(key - place <= right);
  return bias;
}

/// With the scores in memory, for a soft cap, or because they are a result. Gives that as well.
std::array<Tensor, 2> attend_in_steps(const Call& call, const Tensor& query, const Tensor& key,
                                      const Tensor& value) {
  const double cap = call.real("softcap", 0);
  const Tensor scores = scores_of(call, query, key);
  const Tensor capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  const std::optional<Tensor> bias = bias_for(call, query, key.dim(2), call.flag("is_causal"));
  const Tensor masked = bias ? capped + *bias : capped;
  const Tensor weights =
      where((masked != -kInfinity).any(-1, /*keepdim=*/true), softmax(masked, -1), 0);
  return {matmul(weights, for_each_head(value, query)),
          std::array{scores, capped, masked, weights}[call.integer("qk_matmul_output_mode", 0)]};
}

Tensor attend(const Call& call, const Tensor& query, const Tensor& key, const Tensor& value,
              const Dim& new_keys) {
  const std::optional<Real> scale = call.attribute("scale") != nullptr
                                        ? std::optional<Real>(call.real("scale", 1))
                                        : std::nullopt;
  const bool is_grouped = !surely_equal(query.dim(1), key.dim(1));
  // The kernel skips what its own causal masks hide.
  const bool has_corner = !call.has(6) && (!call.has(4) || surely_equal(new_keys, query.dim(2)));
  if (call.flag("is_causal") && has_corner)
    return causal_attention(query, key, value,
                            call.has(4) ? Causal::bottom_right : Causal::top_left,
                            bias_for(call, query, key.dim(2), false), scale, is_grouped);
  return scaled_dot_product_attention(query, key, value,
                                      bias_for(call, query, key.dim(2), call.flag("is_causal")),
                                      false, scale, is_grouped);
}

Values attention(const Call& call) {
  const bool is_merged = call[0].rank() == 3;
  const auto in_heads = [&](std::size_t i, std::string_view count) {
    require_rank(call[i], is_merged ? 3 : 4);
    return is_merged ? split_heads(call[i], call.integer(count)) : call[i];
  };
  const auto after_past = [&](std::size_t past, const Tensor& now) {
    return call.has(past) ? cat({call[past], now}, 2) : now;
  };
  const Tensor query = widened(in_heads(0, "q_num_heads"));
  const Tensor new_key = in_heads(1, "kv_num_heads");
  const Tensor key = after_past(4, new_key);
  const Tensor value = after_past(5, in_heads(2, "kv_num_heads"));
  const auto finished = [&](const Tensor& y) {
    return (is_merged ? merge_heads(y) : y).to(call[0].dtype());
  };
  const Tensor wide_value = value.to(query.dtype());
  if (!call.wants(3) && !(call.real("softcap", 0) > 0))
    return {finished(attend(call, query, widened(key), wide_value, new_key.dim(2))), key, value};
  const auto [y, scores] = attend_in_steps(call, query, widened(key), wide_value);
  return {finished(y), key, value, scores.to(call[0].dtype())};
}

Values flexible_attention(const Call& call) {
  const DType dtype = call.dtype("softmax_precision", call[0].dtype() == f64 ? f64 : f32);
  const auto modified = [&](std::string_view name, const Tensor& x) {
    if (call.attribute(name) == nullptr) return x;
    const Values results = call.run(call.graph(name), x);
    require_length(results.size(), 1, "the results of its graph");
    return call.tensor_of(results[0]);
  };
  const Tensor query = call[0].to(dtype);
  const Tensor weights = modified(
      "prob_mod", softmax(modified("score_mod", scores_of(call, query, call[1].to(dtype))), -1));
  return matmul(weights, for_each_head(call[2].to(dtype), query)).to(call[0].dtype());
}

Values rotary_embedding(const Call& call) {
  const bool is_merged = call[0].rank() == 3;
  const Tensor x = is_merged ? split_heads(call[0], call.integer("num_heads")) : call[0];
  require_rank(x, 4);
  const std::int64_t given = call.integer("rotary_embedding_dim", 0);
  const auto table = [&](std::size_t i) {
    return (call.has(3) ? embedding(call[i], call[3]) : call[i])
        .narrow(-1, 0, (given > 0 ? given : x.dim(3)) / 2);
  };
  const Tensor y = rotated(x, table(1), table(2), call.flag("interleaved"));
  return is_merged ? merge_heads(y) : y;
}

/// A scan over the tokens, whose state is a matrix for each head of the keys.
Values linear_attention(const Call& call) {
  using Tensors = std::vector<Tensor>;
  const Dim heads = call.integer("kv_num_heads");
  const auto by_token = [&](std::size_t i, const Dim& count) {
    return split_heads(call[i].to(f32), count).permute({2, 0, 1, 3});
  };
  const Tensor query = by_token(0, call.integer("q_num_heads"));
  const Tensor value = by_token(2, heads);
  const std::string rule = call.text("update_rule", "gated_delta");
  const bool decays = rule.starts_with("gated");
  const bool corrects = rule.ends_with("delta");
  const Tensors sequences = {query.unflatten(2, {heads, query.dim(2) / heads}), by_token(1, heads),
                             value, decays ? exp(by_token(4, heads)) : value,
                             corrects ? by_token(5, call[5].dim(2)) : value};
  const auto step = [&](const Tensors& state, const Tensors& slices) {
    Tensor memory = decays ? state[0] * slices[3].unsqueeze(-1) : state[0];
    const Tensor written =
        corrects ? slices[4] * (slices[2] - matmul(slices[1].unsqueeze(2), memory).select(2, 0))
                 : slices[2];
    memory = memory + slices[1].unsqueeze(-1) * written.unsqueeze(2);
    return ScanResult{{memory}, {matmul(slices[0], memory).flatten(1)}};
  };
  const auto [last, outputs] = scan(
      step,
      {call.has(3) ? call[3].to(f32) : zeros({query.dim(1), heads, query.dim(3), value.dim(3)})},
      sequences);
  const double scale = call.real("scale", 0);
  const Tensor y = scale != 0 ? outputs[0] * scale : outputs[0] * rsqrt(full({}, query.dim(3)));
  return {y.transpose(0, 1).to(call[0].dtype()), last[0].to(call[call.has(3) ? 3 : 0].dtype())};
}

constexpr std::array kOperators = {
    Operator{"Attention", attention,
             "is_causal kv_num_heads q_num_heads left_window_size right_window_size scale softcap "
             "softmax_precision qk_matmul_output_mode=0|1|2|3"},
    Operator{"LinearAttention", linear_attention,
             "chunk_size kv_num_heads q_num_heads scale v_num_heads=0 "
             "update_rule=linear|gated|delta|gated_delta"},
    Operator{"RotaryEmbedding", rotary_embedding, "interleaved num_heads rotary_embedding_dim"},
    Operator{"ai.onnx.preview.FlexAttention", flexible_attention,
             "scale softmax_precision score_mod prob_mod", false},
};

}  // namespace

Tensor for_each_head(const Tensor& x, const Tensor& query) {
  return repeat_interleave(x, query.dim(1) / x.dim(1), 1);
}

Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool is_interleaved) {
  const Dim half = cosines.dim(-1);
  const std::int64_t pair = is_interleaved ? 4 : 3;
  const std::vector<Tensor> parts =
      widened(x)
          .narrow(3, 0, half * 2)
          .unflatten(3, is_interleaved ? Shape{half, 2} : Shape{2, half})
          .unbind(pair);
  const Tensor cosine = cosines.unsqueeze(1);
  const Tensor sine = sines.unsqueeze(1);
  const Tensor turned =
      stack({parts[0] * cosine - parts[1] * sine, parts[0] * sine + parts[1] * cosine}, pair)
          .flatten(3)
          .to(x.dtype());
  return surely_equal(half * 2, x.dim(3)) ? turned : cat({turned, x.slice(3, half * 2)}, 3);
}

std::span<const Operator> attention_operators() { return kOperators; }

}  // namespace lt::onnx
