#include "tokenizer.h"

#include <lt/error.h>

#include <cstddef>

#include "common/text_file.h"
#include "words.h"

namespace embed {
namespace {

constexpr const char32_t* first_token = U"[CLS]";
constexpr const char32_t* last_token = U"[SEP]";
constexpr const char32_t* unknown_token = U"[UNK]";

/// In characters. A longer word is unknown, which also bounds the quadratic search for pieces.
constexpr std::size_t longest_word = 100;

}  // namespace

Tokenizer::Tokenizer(std::istream& vocabulary, const std::string& source) {
  std::vector<std::string> lines = common::read_lines(vocabulary, source);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  for (const std::string& line : lines) {
    if (line.empty()) {
      throw lt::Error(lt::ErrorKind::format,
                      "line " + std::to_string(size_ + 1) + " of " + source +
                          " is blank, which would change the id of every token after it");
    }
    ids_[common::decode_utf8(line, source)] = size_++;
  }
  for (const char32_t* token : {first_token, last_token, unknown_token}) {
    if (!ids_.contains(token)) {
      throw lt::Error(lt::ErrorKind::format, source + " is not a BERT vocabulary: it has no line " +
                                                 common::encode_utf8(token));
    }
  }
}

TokenIds Tokenizer::encode(std::string_view text, const std::string& source) const {
  const std::u32string characters = common::decode_utf8(text, source);
  std::u32string_view rest = characters;
  TokenIds ids{ids_.at(first_token)};

  // Special tokens are found before anything else, so they keep their case and their brackets.
  for (std::size_t at = rest.find('['); at != std::u32string_view::npos; at = rest.find('[', at)) {
    const std::u32string_view special = special_token_at(rest.substr(at));
    if (special.empty()) {
      ++at;
      continue;
    }
    append_text(rest.substr(0, at), ids);
    ids.push_back(ids_.at(std::u32string(special)));
    rest.remove_prefix(at + special.size());
    at = 0;
  }
  append_text(rest, ids);
  ids.push_back(ids_.at(last_token));
  return ids;
}

/// The special token that `text` starts with, or else nothing.
std::u32string_view Tokenizer::special_token_at(std::u32string_view text) const {
  for (const char32_t* token : {first_token, last_token, unknown_token, U"[PAD]", U"[MASK]"}) {
    if (text.starts_with(token) && ids_.contains(token)) return token;
  }
  return {};
}

void Tokenizer::append_text(std::u32string_view text, TokenIds& ids) const {
  for (const std::u32string& word : split_words(text)) {
    const TokenIds pieces = split_word(word);
    ids.insert(ids.end(), pieces.begin(), pieces.end());
  }
}

/// Takes the longest known piece each time and never backs up: a dead end makes the word unknown.
TokenIds Tokenizer::split_word(const std::u32string& word) const {
  if (word.size() > longest_word) return {ids_.at(unknown_token)};
  TokenIds pieces;
  for (std::size_t start = 0; start < word.size();) {
    const std::u32string prefix = start == 0 ? U"" : U"##";
    std::u32string piece = prefix + word.substr(start);
    while (piece != prefix && !ids_.contains(piece)) piece.pop_back();
    if (piece == prefix) return {ids_.at(unknown_token)};
    pieces.push_back(ids_.at(piece));
    start += piece.size() - prefix.size();
  }
  return pieces;
}

}  // namespace embed
