#pragma once

#include <lt/compile.h>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "config.h"
#include "modules.h"
#include "tokenizer.h"

namespace embed {

struct Embedding {
  /// A vector whose length is 1 if the folder asks for that, as the default model does.
  std::vector<float> values;
  /// The sentence's tokens, [CLS] and [SEP] included, before any were cut.
  std::size_t tokens = 0;
};

/// Turns sentences into embeddings. The model is compiled once, by the constructor.
class Encoder {
 public:
  /// The most sentences in one call of the compiled model.
  static constexpr std::size_t max_batch = 32;

  /// `folder` holds a BERT model as sentence-transformers or transformers saves it. Throws
  /// `lt::Error` if a file is missing or damaged, or asks for something that is not supported. What
  /// the device does not take runs on the CPU.
  explicit Encoder(const std::filesystem::path& folder, const lt::Device& device = {});

  /// Takes any number of sentences of any length, and reads up to `max_tokens()` of each.
  std::vector<Embedding> encode(const std::vector<std::string>& sentences) const;

  // The steps of `encode`, for a caller that makes batches of its own.
  const SentenceTokenizer& tokenizer() const { return tokenizer_; }
  /// Cuts the text to `max_tokens()`, and keeps [CLS] and [SEP].
  TokenIds truncated(TokenIds ids) const;
  /// Takes 1 to `max_batch` sentences of up to `max_tokens()`, and gives `width()` values for each.
  std::vector<float> run(std::span<const TokenIds> batch) const;

  /// The folder's own limit, or else the number of positions that the model has.
  std::size_t max_tokens() const;
  std::size_t width() const;
  const lt::Function& model() const { return model_; }

 private:
  lt::Function compile(const lt::Device& device) const;

  Modules modules_;
  Config config_;
  SentenceTokenizer tokenizer_;
  lt::Function model_;
};

}  // namespace embed
