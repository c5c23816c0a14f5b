#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "added_tokens.h"
#include "common/config_file.h"
#include "vocabulary.h"

namespace tokenizer {

/// Special tokens by their roles, such as [CLS] for "cls_token".
using NamedTokens = std::map<std::string, std::string>;

NamedTokens bert_tokens();
NamedTokens gpt2_tokens();

/// The added and special tokens of a folder. Versions of transformers have saved them in four
/// files: tokenizer.json, tokenizer_config.json, special_tokens_map.json and added_tokens.json.
class TokenSettings {
 public:
  /// `config` and `tokenizer` are the first two files, and may be empty. `defaults` fill the roles
  /// that the files leave open.
  TokenSettings(const std::filesystem::path& folder, const common::ConfigFile& config,
                const common::ConfigFile& tokenizer, NamedTokens defaults);

  /// `role` must be among the defaults.
  const std::string& named(const std::string& role) const { return named_.at(role); }

  /// All the tokens, each with the id that it has in `vocabulary`, or else the next free one.
  std::vector<AddedToken> added_to(const Vocabulary& vocabulary) const;

 private:
  void read_special_tokens(const common::ConfigFile& file);

  /// Those to which a file gives an id, by that id.
  std::map<std::int64_t, AddedToken> numbered_;
  /// Those that a file calls special.
  std::vector<AddedToken> special_;
  NamedTokens named_;
};

}  // namespace tokenizer
