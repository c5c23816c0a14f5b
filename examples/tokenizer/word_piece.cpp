#include "word_piece.h"

#include <optional>

#include "characters.h"
#include "common/text_file.h"

namespace tokenizer {

WordPiece::WordPiece(const common::ConfigFile& settings, const Vocabulary& vocabulary)
    : continuation_prefix_(settings.text("continuing_subword_prefix")),
      longest_word_(settings.size("max_input_chars_per_word")) {
  const std::string unknown = settings.text("unk_token");
  const std::optional<std::int64_t> id = vocabulary.id_of(unknown);
  if (!id) settings.reject("lacks the token " + unknown);
  unknown_ = *id;
}

TokenIds WordPiece::encode(std::string_view word, const Vocabulary& vocabulary) const {
  if (common::decode_utf8(word, "a word").size() > longest_word_) return {unknown_};
  TokenIds ids;
  while (!word.empty()) {
    const std::string prefix = ids.empty() ? "" : continuation_prefix_;
    for (std::string_view piece = word;; piece.remove_suffix(last_character(piece).size())) {
      if (piece.empty()) return {unknown_};
      if (const auto id = vocabulary.id_of(prefix + std::string(piece))) {
        ids.push_back(*id);
        word.remove_prefix(piece.size());
        break;
      }
    }
  }
  return ids;
}

}  // namespace tokenizer
