#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "added_tokens.h"
#include "common/config_file.h"
#include "vocabulary.h"

namespace tokenizer {

/// What a folder says about its tokenizer, in one form whichever files it has.
struct Description {
  /// tokenizer.json, or else vocab.txt or vocab.json.
  std::filesystem::path source;
  Vocabulary vocabulary;
  /// The settings of the model, the normalizer and the other stages, as tokenizer.json spells them.
  common::ConfigFile stages;
  std::vector<AddedToken> added_tokens;
  /// Whether a text that is too long loses its start, and not its end.
  bool truncates_left = false;
};

/// Reads the files as the transformers package does. Throws `lt::Error` if they are missing,
/// damaged or describe a tokenizer of another kind.
Description read_description(const std::filesystem::path& folder);

Description read_gguf_description(const std::filesystem::path& path);

/// "WordPiece" or "BPE", for the "model" of a tokenizer.json. Throws `lt::Error` for any other.
std::string model_type(const common::ConfigFile& model);

}  // namespace tokenizer
