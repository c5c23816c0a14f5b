#include "llama.h"

#include <lt/lt.h>

#include <cmath>

namespace chat {
namespace {

using lt::Tensor;

/// The cast fuses into the product, which reads a half-size weight as it is.
Tensor linear(const Tensor& x, const Matrix& weight) {
  const auto* plain = std::get_if<Tensor>(&weight);
  return plain != nullptr ? lt::linear(x, plain->to(lt::f32))
                          : lt::linear(x, std::get<lt::Quantized>(weight));
}

/// One pass over some tokens.
class Pass {
 public:
  Pass(const Llama& model, const lt::Dim& start, const lt::Dim& tokens)
      : model_(&model), start_(start), tokens_(tokens) {
    const Tensor positions = (lt::arange(tokens) + lt::full({}, start)).to(lt::f32);
    const Tensor angles =
        positions.view({tokens, 1, 1, 1}) * lt::tensor(model.rotation.frequencies);
    cosines_ = lt::cos(angles);
    sines_ = lt::sin(angles) * lt::tensor(std::vector{-1.0F, 1.0F}, {2, 1});
  }

  Tensor logits(const Tensor& ids, std::span<const Tensor> cache) const {
    Tensor x =
        std::visit([&](const auto& table) { return lt::embedding(table, ids); }, model_->tokens)
            .to(lt::f32);
    for (std::int64_t i = 0; i < model_->sizes.layers; ++i) {
      const lt::Scope scope("layer", i);
      x = x + attention(model_->layers[i], x, cache[2 * i], cache[(2 * i) + 1]);
      x = x + feed_forward(model_->layers[i], x);
    }
    const lt::Scope scope("logits");
    return linear(normalized(x[-1], model_->final_norm), model_->output);
  }

 private:
  Tensor normalized(const Tensor& x, const Tensor& weight) const {
    return lt::rms_norm(x, {model_->sizes.width}, weight, model_->norm_eps);
  }

  /// From [tokens, heads * width] to [heads, tokens, width].
  Tensor by_head(const Tensor& x, std::int64_t heads) const {
    return x.reshape({tokens_, heads, model_->sizes.head_width}).transpose(0, 1);
  }

  /// The pairs end up in halves either way, which changes no product of a query and a key.
  Tensor rotated(const Tensor& x, std::int64_t heads) const {
    const std::int64_t pairs = model_->sizes.head_width / 2;
    const Tensor halves = model_->rotation.pairs_are_adjacent
                              ? x.view({tokens_, heads, pairs, 2}).transpose(2, 3)
                              : x.view({tokens_, heads, 2, pairs});
    return by_head(halves * cosines_ + lt::flip(halves, {2}) * sines_, heads);
  }

  Tensor attention(const Layer& layer, const Tensor& input, const Tensor& keys,
                   const Tensor& values) const {
    const lt::Scope scope("attention");
    const Sizes& sizes = model_->sizes;
    const Tensor x = normalized(input, layer.attention_norm);
    const Tensor attended = lt::attention(
        rotated(linear(x, layer.query), sizes.heads),
        decoding::extended(keys, start_, rotated(linear(x, layer.key), sizes.key_heads)),
        decoding::extended(values, start_, by_head(linear(x, layer.value), sizes.key_heads)),
        {.causal = lt::Causal::bottom_right});
    return linear(attended.transpose(0, 1).flatten(1), layer.attention_out);
  }

  Tensor feed_forward(const Layer& layer, const Tensor& input) const {
    const lt::Scope scope("feed-forward");
    const Tensor x = normalized(input, layer.feed_forward_norm);
    return linear(lt::silu(linear(x, layer.gate)) * linear(x, layer.up), layer.down);
  }

  const Llama* model_;
  lt::Dim start_, tokens_;
  Tensor cosines_, sines_;  ///< They broadcast to [tokens, heads, 2, pairs].
};

}  // namespace

void check_sizes(const Sizes& sizes, const common::ConfigFile& file) {
  if (sizes.heads % sizes.key_heads != 0)
    file.reject("has a number of heads that is no multiple of the heads of its keys");
  if (sizes.head_width == 0 || sizes.head_width % 2 != 0)
    file.reject("has heads whose width is not even");
}

std::vector<float> rotary_frequencies(double base, std::int64_t head_width) {
  std::vector<float> frequencies;
  for (std::int64_t i = 0; i < head_width; i += 2) {
    frequencies.push_back(1 / std::pow(static_cast<float>(base),
                                       static_cast<float>(i) / static_cast<float>(head_width)));
  }
  return frequencies;
}

decoding::Network network_of(const Llama& model, std::int64_t capacity, lt::Precision precision) {
  const auto logits = [model](const Tensor& ids, const lt::Dim& start,
                              std::span<const Tensor> cache) {
    return Pass(model, start, ids.dim(0)).logits(ids, cache);
  };
  const lt::DType cached = precision == lt::Precision::full ? lt::f32 : lt::f16;
  return {logits,
          model.sizes.layers,
          {cached, {model.sizes.key_heads, capacity, model.sizes.head_width}},
          precision};
}

}  // namespace chat
