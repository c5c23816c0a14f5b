#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace embed {

using TokenIds = std::vector<std::int64_t>;

/// The WordPiece tokenizer of uncased BERT models.
class Tokenizer {
 public:
  /// Reads a vocab.txt: a token per line, whose id is its line's number from 0. `source` names it
  /// in errors.
  Tokenizer(std::istream& vocabulary, const std::string& source);

  /// [CLS], the pieces of `text`, and [SEP]. Throws `lt::Error` if `text` is not UTF-8.
  TokenIds encode(std::string_view text, const std::string& source = "the text") const;

  /// One more than the highest id.
  std::int64_t size() const { return size_; }

 private:
  void append_text(std::u32string_view text, TokenIds& ids) const;
  TokenIds split_word(const std::u32string& word) const;
  std::u32string_view special_token_at(std::u32string_view text) const;

  std::unordered_map<std::u32string, std::int64_t> ids_;
  std::int64_t size_ = 0;
};

}  // namespace embed
