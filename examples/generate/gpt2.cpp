#include "gpt2.h"

#include <lt/lt.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace generate {
namespace {

using lt::Tensor;

/// The cast fuses into the product, which reads a half-size weight as it is.
Tensor linear(const Affine& layer, const Tensor& x) {
  return lt::matmul(x, layer.weight.to(lt::f32)) + layer.bias;
}

Tensor layer_norm(const Config& config, const Affine& norm, const Tensor& x) {
  return lt::layer_norm(x, {config.width}, norm.weight, norm.bias, config.layer_norm_eps);
}

Tensor embeddings(const Weights& weights, const Tensor& ids, const lt::Dim& start) {
  const lt::Scope scope("embeddings");
  return lt::embedding(weights.tokens, ids).to(lt::f32) +
         weights.positions.narrow(0, start, ids.dim(0)).to(lt::f32);
}

Tensor attention(const Config& config, const Layer& layer, const Tensor& x, const lt::Dim& start,
                 const Tensor& keys, const Tensor& values) {
  const lt::Scope scope("attention");
  const Tensor roles = linear(layer.attention_in, layer_norm(config, layer.attention_norm, x))
                           .view({x.dim(0), 3, config.heads, config.width / config.heads})
                           .permute({1, 2, 0, 3});
  const Tensor attended =
      lt::causal_attention(roles[0], decoding::extended(keys, start, roles[1]),
                           decoding::extended(values, start, roles[2]), lt::Causal::bottom_right);
  return x + linear(layer.attention_out, attended.transpose(0, 1).reshape(x.shape()));
}

Tensor feed_forward(const Config& config, const Layer& layer, const Tensor& x) {
  const lt::Scope scope("feed-forward");
  const Tensor wide = linear(layer.feed_forward_in, layer_norm(config, layer.feed_forward_norm, x));
  return x + linear(layer.feed_forward_out, lt::gelu(wide, lt::Approximate::tanh));
}

Tensor logits_after(const Weights& weights, const Tensor& ids, const lt::Dim& start,
                    std::span<const Tensor> cache) {
  const Config& config = weights.config;
  Tensor x = embeddings(weights, ids, start);
  for (std::int64_t i = 0; i < config.layers; ++i) {
    const lt::Scope scope("layer", i);
    x = attention(config, weights.layers[i], x, start, cache[2 * i], cache[2 * i + 1]);
    x = feed_forward(config, weights.layers[i], x);
  }
  const lt::Scope scope("logits");
  return lt::linear(layer_norm(config, weights.final_norm, x[-1]), weights.tokens.to(lt::f32));
}

}  // namespace

decoding::Network gpt2(const Weights& weights, std::optional<std::int64_t> capacity) {
  const Config& config = weights.config;
  const std::int64_t positions = capacity.value_or(config.positions);
  if (positions < 1 || positions > config.positions) {
    throw std::invalid_argument("a cache holds from 1 to " + std::to_string(config.positions) +
                                " tokens, not " + std::to_string(positions));
  }
  return {std::bind_front(logits_after, weights),
          config.layers,
          {lt::f32, {config.heads, positions, config.width / config.heads}}};
}

}  // namespace generate
