#pragma once

#include "common/config_file.h"
#include "vocabulary.h"

namespace tokenizer {

/// The special tokens that go around a text, such as BERT's [CLS] and [SEP].
struct PostProcessor {
  /// `settings` is the "post_processor" of a tokenizer.json, and is empty for one that adds
  /// nothing.
  explicit PostProcessor(const common::ConfigFile& settings);

  TokenIds before;
  TokenIds after;
};

}  // namespace tokenizer
