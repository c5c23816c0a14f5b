#include "added_tokens.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "characters.h"

namespace tokenizer {
namespace {

bool starts_with(std::string_view text, bool (*kind)(char32_t)) {
  return !text.empty() && kind(code_point(first_character(text)));
}

bool ends_with(std::string_view text, bool (*kind)(char32_t)) {
  return !text.empty() && kind(code_point(last_character(text)));
}

}  // namespace

void AddedTokenFinder::add(AddedToken token) {
  if (token.content.empty()) return;
  auto& similar = tokens_[static_cast<unsigned char>(token.content.front())];
  const auto shorter = std::ranges::find_if(similar, [&](const AddedToken& other) {
    return other.content.size() < token.content.size();
  });
  similar.insert(shorter, std::move(token));
}

const AddedToken* AddedTokenFinder::longest_at_start(std::string_view text) const {
  for (const AddedToken& token : tokens_[static_cast<unsigned char>(text.front())]) {
    if (text.starts_with(token.content)) return &token;
  }
  return nullptr;
}

std::vector<AddedTokenFinder::Part> AddedTokenFinder::split(std::string_view text) const {
  std::vector<Part> parts;
  std::size_t taken = 0;
  for (std::size_t at = 0; at < text.size();) {
    const AddedToken* token = longest_at_start(text.substr(at));
    if (token == nullptr) {
      ++at;
      continue;
    }
    const std::string_view before = text.substr(0, at);
    at += token->content.size();
    std::string_view after = text.substr(at);
    if (token->single_word &&
        (ends_with(before, is_word_character) || starts_with(after, is_word_character))) {
      continue;
    }

    // The token before may have swallowed spaces with which this one starts.
    std::string_view plain = before.substr(std::min(taken, before.size()));
    while (token->lstrip && ends_with(plain, is_space)) {
      plain.remove_suffix(last_character(plain).size());
    }
    while (token->rstrip && starts_with(after, is_space)) {
      after.remove_prefix(first_character(after).size());
    }
    parts.push_back({plain, token->id});
    taken = text.size() - after.size();
  }
  parts.push_back({text.substr(taken), std::nullopt});
  return parts;
}

}  // namespace tokenizer
