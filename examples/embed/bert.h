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

  /// From token ids and a mask that is false on the padding at the end of each sentence, both
  /// [batch, tokens], to a vector per token, [batch, tokens, width]. No sentence is empty.
  lt::Tensor operator()(const lt::Tensor& ids, const lt::Tensor& mask) const;

 private:
  /// The layers work on one row for each real token. Only attention needs them as a padded batch.
  struct Padding {
    lt::Tensor lengths;  ///< [batch]
    lt::Tensor places;   ///< Of each row in the flattened batch.
    lt::Tensor rows;     ///< [batch, tokens]: the row of each place, or for padding the one before.
  };

  lt::Tensor embeddings(const lt::Tensor& ids, const lt::Tensor& places) const;
  lt::Tensor attention(const std::string& layer, const lt::Tensor& x, const Padding& padding) const;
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
