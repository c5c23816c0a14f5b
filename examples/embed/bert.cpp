#include "bert.h"

#include <cstdint>

namespace embed {

using lt::Tensor;

Bert::Bert(const Config& config, const std::filesystem::path& weights)
    : config_(config),
      path_(weights),
      weights_(lt::load(weights)),
      prefix_(weights_.contains("bert.embeddings.word_embeddings.weight") ? "bert." : "") {}

Tensor Bert::operator()(const Tensor& ids, const Tensor& mask) const {
  const Padding padding{.lengths = mask.sum(1),
                        .places = lt::nonzero(mask.flatten()).select(1, 0),
                        .rows = (lt::cumsum(mask.flatten(), 0) - 1).view(mask.shape())};
  Tensor x = embeddings(ids, padding.places);
  for (std::int64_t i = 0; i < config_.layers; ++i) {
    const lt::Scope scope("layer", i);
    const std::string layer = "encoder.layer." + std::to_string(i);
    x = layer_norm(layer + ".attention.output.LayerNorm", attention(layer, x, padding) + x);
    x = layer_norm(layer + ".output.LayerNorm", feed_forward(layer, x) + x);
  }
  return lt::embedding(x, padding.rows);
}

Tensor Bert::embeddings(const Tensor& ids, const Tensor& places) const {
  const lt::Scope scope("embeddings");
  const auto table = [&](const std::string& kind, std::int64_t rows) {
    return weight("embeddings." + kind + "_embeddings.weight", {rows, config_.width});
  };
  const Tensor words =
      lt::embedding(table("word", config_.vocabulary), lt::index_select(ids.flatten(), 0, places));
  const Tensor type = table("token_type", config_.token_types)[0];
  const Tensor positions =
      lt::embedding(table("position", config_.positions), places % lt::full({}, ids.dim(1)));
  return layer_norm("embeddings.LayerNorm", words + type + positions);
}

Tensor Bert::attention(const std::string& layer, const Tensor& x, const Padding& padding) const {
  const lt::Scope scope("attention");
  const lt::Dim batch = padding.rows.dim(0);
  const lt::Dim tokens = padding.rows.dim(1);
  const auto heads = [&](const std::string& role) {
    return lt::embedding(linear(layer + ".attention.self." + role, x, config_.width), padding.rows)
        .view({batch, tokens, config_.heads, config_.width / config_.heads})
        .transpose(1, 2);
  };
  const Tensor attended =
      lt::attention(heads("query"), heads("key"), heads("value"),
                    {.key_lengths = padding.lengths, .query_lengths = padding.lengths});
  const Tensor joined = lt::index_select(
      attended.transpose(1, 2).reshape({batch * tokens, config_.width}), 0, padding.places);
  return linear(layer + ".attention.output.dense", joined, config_.width);
}

Tensor Bert::feed_forward(const std::string& layer, const Tensor& x) const {
  const lt::Scope scope("feed-forward");
  const Tensor wide = linear(layer + ".intermediate.dense", x, config_.feed_forward_width);
  return linear(layer + ".output.dense", lt::gelu(wide), config_.width);
}

Tensor Bert::linear(const std::string& name, const Tensor& x, const lt::Dim& outputs) const {
  return lt::linear(x, weight(name + ".weight", {outputs, x.dim(-1)}),
                    weight(name + ".bias", {outputs}));
}

Tensor Bert::layer_norm(const std::string& name, const Tensor& x) const {
  const lt::Shape row{config_.width};
  // Checkpoints that came from TensorFlow keep its names.
  const bool greek = weights_.contains(prefix_ + name + ".gamma");
  return lt::layer_norm(x, row, weight(name + (greek ? ".gamma" : ".weight"), row),
                        weight(name + (greek ? ".beta" : ".bias"), row), config_.layer_norm_eps);
}

/// Checked here because an operator's error could name neither the weight nor its file.
Tensor Bert::weight(const std::string& name, const lt::Shape& shape) const {
  const Tensor found = weights_.at(prefix_ + name);
  if (found.shape() != shape) {
    throw lt::Error(lt::ErrorKind::format,
                    name + " in " + path_.string() + " has the shape " + to_string(found.shape()) +
                        ", but the model's config.json implies " + to_string(shape));
  }
  return found.to(lt::f32);
}

}  // namespace embed
