#include "tokenizer.h"

#include <lt/error.h>

#include <algorithm>
#include <map>
#include <utility>
#include <variant>

#include "added_tokens.h"
#include "byte_pairs.h"
#include "common/file.h"
#include "common/text_file.h"
#include "decoder.h"
#include "description.h"
#include "normalizer.h"
#include "post_processor.h"
#include "pre_tokenizer.h"
#include "text_stream.h"
#include "vocabulary.h"
#include "word_piece.h"

namespace tokenizer {
namespace {

using Model = std::variant<WordPiece, BytePairs>;

constexpr const char* likely_cause = "; it is cut off, edited or from another model";

void append(TokenIds& ids, const TokenIds& more) {
  ids.insert(ids.end(), more.begin(), more.end());
}

/// A model may have more rows than there are tokens, since a round number of them is faster. But a
/// vocab.txt that is too short may as well have lost lines, which nothing else would show.
void check_size(const Description& found, std::int64_t model_size) {
  std::int64_t with_added = found.vocabulary.size();
  for (const AddedToken& token : found.added_tokens)
    with_added = std::max(with_added, token.id + 1);
  if (found.vocabulary.size() > model_size ||
      (with_added < model_size && found.source.extension() == ".txt")) {
    common::reject_file(found.source, "has " + std::to_string(found.vocabulary.size()) +
                                          " tokens, but the model has " +
                                          std::to_string(model_size) + likely_cause);
  }
}

Model make_model(const Description& found) {
  const common::ConfigFile settings = found.stages.section("model");
  if (model_type(settings) == "WordPiece") return WordPiece(settings, found.vocabulary);

  BytePairs model(settings, found.vocabulary);
  if (found.source.filename() == "vocab.json") {
    // Unlike a JSON file, a merges.txt that is cut off between two lines can still be read.
    TokenIds added;
    for (const AddedToken& token : found.added_tokens) added.push_back(token.id);
    if (const auto id = model.token_without_merge(found.vocabulary, added)) {
      settings.reject("has no merge that makes \"" + *found.vocabulary.token_of(*id) + '"' +
                      likely_cause);
    }
  }
  return model;
}

}  // namespace

struct Tokenizer::Stages {
  struct Finders {
    void add(const AddedToken& token) {
      (token.normalized ? in_normalized_text : in_raw_text).add(token);
    }

    AddedTokenFinder in_raw_text, in_normalized_text;
  };

  Stages(Description found, const Options& options)
      : normalizer(found.stages.section("normalizer"), options.lowercase),
        pre_tokenizer(found.stages.section("pre_tokenizer")),
        model(make_model(found)),
        post_processor(found.stages.section("post_processor")),
        decoder(make_decoder(found.stages.section("decoder"))),
        vocabulary(std::move(found.vocabulary)),
        truncates_left(found.truncates_left),
        model_size(options.model_size.value_or(INT64_MAX)) {
    for (AddedToken& token : found.added_tokens) {
      added_ids[token.content] = token.id;
      if (token.normalized) token.content = normalizer(token.content);
      added_tokens[token.id] = token;
      all.add(token);
      if (!token.special) ordinary.add(token);
    }
  }

  void append_words(std::string_view text, TokenIds& ids) const {
    for (const std::string& word : pre_tokenizer(text)) {
      std::visit([&](const auto& kind) { append(ids, kind.encode(word, vocabulary)); }, model);
    }
  }

  void append_normalized(std::string_view text, const Finders& finders, TokenIds& ids) const {
    for (const AddedTokenFinder::Part& part : finders.in_normalized_text.split(text)) {
      if (!part.text.empty()) append_words(part.text, ids);
      if (part.id) ids.push_back(*part.id);
    }
  }

  TokenIds encode(std::string_view text, const Finders& finders, const std::string& source) const {
    common::decode_utf8(text, source);  // The stages rely on this check.
    TokenIds ids;
    for (const AddedTokenFinder::Part& part : finders.in_raw_text.split(text)) {
      append_normalized(normalizer(part.text), finders, ids);
      if (part.id) ids.push_back(*part.id);
    }
    check_ids(ids, source);
    return ids;
  }

  const std::string* token_of(std::int64_t id) const {
    const auto added = added_tokens.find(id);
    return added == added_tokens.end() ? vocabulary.token_of(id) : &added->second.content;
  }

  /// Tokens are often added to a tokenizer and not to its model, which works until one is used.
  void check_ids(const TokenIds& ids, const std::string& source) const {
    for (const std::int64_t id : ids) {
      if (id < model_size) continue;
      const std::string* token = token_of(id);
      throw lt::Error(lt::ErrorKind::format, source + " has the token " +
                                                 (token == nullptr ? std::to_string(id) : *token) +
                                                 ", which the model lacks");
    }
  }

  Finders all, ordinary;  ///< The second leave out the special tokens.
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  Model model;
  PostProcessor post_processor;
  Decoder decoder;

  Vocabulary vocabulary;
  std::map<std::int64_t, AddedToken> added_tokens;
  std::map<std::string, std::int64_t> added_ids;
  bool truncates_left;
  std::int64_t model_size;
};

Tokenizer::Tokenizer(const std::filesystem::path& source, const Options& options) {
  Description found =
      is_regular_file(source) ? read_gguf_description(source) : read_description(source);
  if (options.model_size) check_size(found, *options.model_size);
  const std::string file = found.source.string();
  stages_ = std::make_shared<const Stages>(std::move(found), options);
  stages_->check_ids(encode(""), file);
}

TokenIds Tokenizer::encode(std::string_view text, const std::string& source) const {
  TokenIds ids = stages_->post_processor.before;
  append(ids, encode_bare(text, source));
  append(ids, stages_->post_processor.after);
  return ids;
}

TokenIds Tokenizer::encode_bare(std::string_view text, const std::string& source) const {
  return stages_->encode(text, stages_->all, source);
}

TokenIds Tokenizer::encode_plain(std::string_view text, const std::string& source) const {
  return stages_->encode(text, stages_->ordinary, source);
}

TokenIds Tokenizer::truncated(TokenIds ids, std::size_t most) const {
  if (ids.size() <= most) return ids;
  const std::size_t excess = ids.size() - most;
  const auto first = stages_->truncates_left
                         ? ids.begin() + stages_->post_processor.before.size()
                         : ids.end() - stages_->post_processor.after.size() - excess;
  ids.erase(first, first + excess);
  return ids;
}

std::string Tokenizer::decode(std::span<const std::int64_t> ids) const {
  std::string bytes;
  for (const std::int64_t id : ids) bytes += bytes_of(id, /*first=*/bytes.empty());
  TextStream stream;
  const std::string text = stream.append(bytes);
  return text + stream.finish();
}

std::string Tokenizer::bytes_of(std::int64_t id, bool first) const {
  const std::string* token = stages_->token_of(id);
  return token == nullptr ? "" : stages_->decoder(*token, first);
}

std::optional<std::int64_t> Tokenizer::id_of(const std::string& token) const {
  const auto added = stages_->added_ids.find(token);
  return added == stages_->added_ids.end() ? stages_->vocabulary.id_of(token) : added->second;
}

bool Tokenizer::is_special(std::int64_t id) const {
  const auto added = stages_->added_tokens.find(id);
  return added != stages_->added_tokens.end() && added->second.special;
}

}  // namespace tokenizer
