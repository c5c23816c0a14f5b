#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "common/config_file.h"
#include "vocabulary.h"

namespace tokenizer {

/// Byte-pair encoding (BPE). A word starts as a token per character, and neighbours are then
/// merged, in the order of a learnt list, until no pair of them is on that list.
class BytePairs {
 public:
  /// `settings` is the "model" of a tokenizer.json.
  BytePairs(const common::ConfigFile& settings, const Vocabulary& vocabulary);

  TokenIds encode(std::string_view word, const Vocabulary& vocabulary) const;

  /// A token of the vocabulary that two others would make, but that no merge does. It is the sign
  /// of a list that has lost its end.
  std::optional<std::int64_t> token_without_merge(const Vocabulary& vocabulary,
                                                  const TokenIds& exempt) const;

 private:
  struct Merge {
    std::size_t rank;  ///< The lowest goes first.
    std::int64_t result;
  };

  TokenIds characters_of(std::string_view word, const Vocabulary& vocabulary) const;
  TokenIds merged(TokenIds ids) const;

  std::map<std::pair<std::int64_t, std::int64_t>, Merge> merges_;
  std::optional<std::int64_t> unknown_;
  bool fuse_unknown_;
  /// Whether a word that is itself a token is taken whole, whatever the merges would make of it.
  bool ignore_merges_;
};

}  // namespace tokenizer
