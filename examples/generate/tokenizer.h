#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace generate {

using TokenIds = std::vector<std::int64_t>;

/// GPT-2's byte-level byte-pair encoding.
class Tokenizer {
 public:
  /// Reads vocab.json, which must have `size` tokens, and merges.txt. Throws `lt::Error` if one is
  /// missing or damaged.
  Tokenizer(const std::filesystem::path& folder, std::int64_t size);

  /// Throws `lt::Error` unless `text` is UTF-8. `<|endoftext|>` in it becomes that token.
  TokenIds encode(std::string_view text) const;
  /// They may begin or end in the middle of a character.
  const std::string& bytes_of(std::int64_t token) const { return bytes_.at(token); }
  std::int64_t end_of_text() const { return end_of_text_; }

 private:
  /// By the spelling of the files, which has a printable character for each byte.
  using Vocabulary = std::unordered_map<std::string, std::int64_t>;

  struct Merge {
    std::int64_t rank;  ///< The lowest goes first.
    std::int64_t result;
  };

  Vocabulary read_vocabulary(const std::filesystem::path& path, std::int64_t size);
  void read_merges(const std::filesystem::path& path, const Vocabulary& vocabulary);
  void append_piece(std::string_view piece, TokenIds& ids) const;

  std::vector<std::string> bytes_;
  std::array<std::int64_t, 256> byte_tokens_{};
  std::map<std::pair<std::int64_t, std::int64_t>, Merge> merges_;
  std::int64_t end_of_text_ = 0;
};

}  // namespace generate
