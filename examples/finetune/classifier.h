#pragma once

#include <lt/lt.h>

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tokenizer/tokenizer.h"

namespace finetune {

using Tensors = std::vector<lt::Tensor>;

/// Longer texts are cut.
inline constexpr std::int64_t max_tokens = 128;

struct Prediction {
  std::string label;
  float probability;
};

/// An ONNX encoder, the mean over its tokens, and a linear head.
class Classifier {
 public:
  /// `model` is a folder with model.onnx and a tokenizer. The head starts at zero.
  Classifier(const std::filesystem::path& model, std::vector<std::string> labels);
  /// With what `save` has left in the folder `saved`.
  static Classifier load(const std::filesystem::path& model, const std::filesystem::path& saved);
  /// Writes weights.safetensors, with the encoder's weights that are trained, and head.safetensors.
  void save(const std::filesystem::path& folder) const;

  const std::vector<std::string>& labels() const { return labels_; }
  /// The encoder's weights but for its embeddings, and then the head's weight and bias.
  const Tensors& parameters() const { return parameters_; }

  /// The ids and the mask of the texts, padded to the longest.
  Tensors batch_of(std::span<const std::string> texts) const;
  /// Those of any batch.
  static std::vector<lt::Spec> batch_specs();
  /// [batch, labels], with these in the place of `parameters()`.
  lt::Tensor logits(const lt::Tensor& ids, const lt::Tensor& mask, const Tensors& parameters) const;

  std::vector<Prediction> classify(std::span<const std::string> texts) const;

 private:
  lt::OnnxModel encoder_;
  tokenizer::Tokenizer tokenizer_;
  std::vector<std::string> labels_;
  std::vector<std::string> names_;  ///< Of the encoder's parameters.
  Tensors parameters_;
};

}  // namespace finetune
