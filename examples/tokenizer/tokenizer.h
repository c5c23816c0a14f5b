#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tokenizer {

using TokenIds = std::vector<std::int64_t>;

struct Options {
  /// How many tokens the model has. A vocabulary that cannot be the model's is refused.
  std::optional<std::int64_t> model_size{};
  /// Whether text is put in lower case before the folder's own normalizer sees it.
  bool lowercase = false;
};

/// The tokenizer of a Hugging Face model: WordPiece, as in BERT, or byte-level byte-pair encoding,
/// as in GPT-2. Any number of threads may use one. A text passes through these stages:
///
///     added tokens -> normalizer -> pre-tokenizer -> WordPiece or BPE -> post-processor
class Tokenizer {
 public:
  /// Reads tokenizer.json, or else vocab.txt, or else vocab.json and merges.txt, and with any of
  /// them tokenizer_config.json. Throws an `lt::Error` that names whatever is missing, damaged or
  /// not supported. In place of a folder, `source` may be a GGUF file, around whose texts `encode`
  /// puts nothing.
  explicit Tokenizer(const std::filesystem::path& source, const Options& options = {});

  /// The tokens of `text`, between any that the model expects around it, such as [CLS] and [SEP].
  /// Throws `lt::Error` if it is not UTF-8. `source` names it in the message.
  TokenIds encode(std::string_view text, const std::string& source = "the text") const;
  /// The same with nothing around them, for text that spells out its own markers, as a chat does.
  TokenIds encode_bare(std::string_view text, const std::string& source = "the text") const;
  /// The same, but a special token that the text spells is cut up like any other word.
  TokenIds encode_plain(std::string_view text, const std::string& source = "the text") const;
  /// Cuts the text in a result of `encode` so that at most `most` tokens are left, and keeps those
  /// around it. `most` must leave room for them.
  TokenIds truncated(TokenIds ids, std::size_t most) const;

  /// Has U+FFFD in place of bytes that make no character.
  std::string decode(std::span<const std::int64_t> ids) const;
  /// What one token adds to a text, which may begin or end in the middle of a character: see
  /// `TextStream`. It is empty for an id that has no token.
  std::string bytes_of(std::int64_t id, bool first = false) const;

  std::optional<std::int64_t> id_of(const std::string& token) const;
  bool is_special(std::int64_t id) const;

 private:
  struct Stages;
  std::shared_ptr<const Stages> stages_;
};

}  // namespace tokenizer
