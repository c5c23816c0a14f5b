#pragma once

#include <lt/compile.h>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "config.h"
#include "tokenizer.h"

namespace embed {

struct Embedding {
  /// A vector of length 1.
  std::vector<float> values;
  /// The sentence's tokens, [CLS] and [SEP] included, before any were cut.
  std::size_t tokens = 0;
};

/// Turns sentences into embeddings. The model is compiled once, by the constructor.
class Encoder {
 public:
  /// The most sentences in one call of the compiled model.
  static constexpr std::size_t max_batch = 32;

  /// `folder` holds config.json, vocab.txt and model.safetensors. Throws `lt::Error` if one of
  /// them is missing or damaged. What the device does not take runs on the CPU.
  explicit Encoder(const std::filesystem::path& folder, const lt::Device& device = {});

  /// Takes any number of sentences of any length, and reads the first `max_tokens()` of each.
  std::vector<Embedding> encode(const std::vector<std::string>& sentences) const;

  // The steps of `encode`, for a caller that makes batches of its own.
  const Tokenizer& tokenizer() const { return tokenizer_; }
  /// Cuts from the end of the text to `max_tokens()`, and keeps the closing [SEP].
  TokenIds truncated(TokenIds ids) const;
  /// Takes 1 to `max_batch` sentences of up to `max_tokens()`, and gives `width()` values for each.
  std::vector<float> run(std::span<const TokenIds> batch) const;

  std::size_t max_tokens() const;
  std::size_t width() const;
  const lt::Function& model() const { return model_; }

 private:
  Config config_;
  Tokenizer tokenizer_;
  lt::Function model_;
};

}  // namespace embed
