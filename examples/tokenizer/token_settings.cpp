#include "token_settings.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/number.h"

namespace tokenizer {
namespace {

using common::ConfigFile;

AddedToken read_token(const ConfigFile& token) {
  const bool special = token.flag("special", false);
  return {.content = token.text("content"),
          .special = special,
          .normalized = token.flag("normalized", !special),
          .single_word = token.flag("single_word", false),
          .lstrip = token.flag("lstrip", false),
          .rstrip = token.flag("rstrip", false)};
}

/// A special token is saved as a string, or as an object with its options.
AddedToken read_special_token(const nlohmann::json& value, const ConfigFile& file) {
  if (value.is_string()) return {.content = value.get<std::string>(), .special = true};
  AddedToken token = read_token(file.part(value, "a special token"));
  token.special = true;
  token.normalized &= value.contains("normalized");
  return token;
}

std::int64_t parse_id(const std::string& text, const ConfigFile& file) {
  if (const auto id = common::parse_number<std::int64_t>(text, 0)) return *id;
  file.reject("has " + text + " in place of the id of an added token");
}

}  // namespace

NamedTokens bert_tokens() {
  return {{"cls_token", "[CLS]"},
          {"mask_token", "[MASK]"},
          {"pad_token", "[PAD]"},
          {"sep_token", "[SEP]"},
          {"unk_token", "[UNK]"}};
}

NamedTokens gpt2_tokens() {
  const std::string end = "<|endoftext|>";
  return {{"bos_token", end}, {"eos_token", end}, {"unk_token", end}};
}

TokenSettings::TokenSettings(const std::filesystem::path& folder, const ConfigFile& config,
                             const ConfigFile& tokenizer, NamedTokens defaults)
    : named_(std::move(defaults)) {
  read_special_tokens(config);
  // As in transformers, `added_tokens_decoder` in tokenizer_config.json supersedes the legacy files
  // special_tokens_map.json and added_tokens.json.
  if (!config.has("added_tokens_decoder")) {
    read_special_tokens(ConfigFile::if_present(folder / "special_tokens_map.json"));
    const ConfigFile added = ConfigFile::if_present(folder / "added_tokens.json");
    for (const auto& [content, id] : added.json().items()) {
      const bool special = std::ranges::count(special_, content, &AddedToken::content) > 0;
      numbered_[parse_id(id.dump(), added)] = {
          .content = content, .special = special, .normalized = !special};
    }
  }
  for (const ConfigFile& token : tokenizer.sections("added_tokens")) {
    numbered_[parse_id(token.value("id").dump(), tokenizer)] = read_token(token);
  }
  const ConfigFile list = config.section("added_tokens_decoder");
  for (const auto& item : list.json().items()) {
    numbered_[parse_id(item.key(), config)] = read_token(list.section(item.key()));
  }
}

void TokenSettings::read_special_tokens(const ConfigFile& file) {
  std::vector<AddedToken> tokens;
  for (const auto& [key, value] : file.json().items()) {
    if (key.ends_with("_token") && (value.is_string() || value.is_object())) {
      tokens.push_back(read_special_token(value, file));
      named_[key] = tokens.back().content;
    }
  }
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    for (const nlohmann::json& value : file.value(key)) {
      tokens.push_back(read_special_token(value, file));
    }
  }
  // `added_to` takes the options of a token from its first entry. Inserting at the front therefore
  // lets this file override those that were read before it.
  special_.insert(special_.begin(), tokens.begin(), tokens.end());
}

std::vector<AddedToken> TokenSettings::added_to(const Vocabulary& vocabulary) const {
  std::vector<AddedToken> all;
  std::set<std::string> seen{""};
  std::int64_t free_id = vocabulary.size();
  const auto add = [&](AddedToken token) {
    if (!seen.insert(token.content).second) return;
    const auto id = vocabulary.id_of(token.content);
    token.id = id ? *id : free_id++;
    all.push_back(std::move(token));
  };
  for (const auto& [id, token] : numbered_) add(token);
  for (const AddedToken& token : special_) add(token);
  for (const auto& [role, content] : named_) {
    if (vocabulary.id_of(content)) add({.content = content, .special = true});
  }
  return all;
}

}  // namespace tokenizer
