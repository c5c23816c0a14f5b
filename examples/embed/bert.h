#pragma once

#include <lt/lt.h>

#include <filesystem>
#include <string>

#include "config.h"

namespace embed {

/// A BERT encoder.
class Bert {
 public:
  /// `weights` is a safetensors file with the names of Hugging Face's `BertModel`, or of a model
  /// that puts a head on it.
  Bert(const Config& config, const std::filesystem::path& weights);

  /// From token ids and a mask that is false on padding, both [batch, tokens], to a vector per
  /// token, [batch, tokens, width].
  lt::Tensor operator()(const lt::Tensor& ids, const lt::Tensor& mask) const;

 private:
  lt::Tensor embeddings(const lt::Tensor& ids) const;
  lt::Tensor attention(const std::string& layer, const lt::Tensor& x, const lt::Tensor& mask) const;
  lt::Tensor feed_forward(const std::string& layer, const lt::Tensor& x) const;
  lt::Tensor linear(const std::string& name, const lt::Tensor& x, const lt::Dim& outputs) const;
  lt::Tensor layer_norm(const std::string& name, const lt::Tensor& x) const;
  lt::Tensor weight(const std::string& name, const lt::Shape& shape) const;

  Config config_;
  std::filesystem::path path_;
  lt::NamedTensors weights_;
  /// Hugging Face puts "bert." before each name when it saves the model together with a head.
  std::string prefix_;
};

}  // namespace embed
