#include "byte_pairs.h"

#include <functional>
#include <numeric>
#include <queue>
#include <set>
#include <string>

#include "characters.h"

namespace tokenizer {
namespace {

using Json = nlohmann::json;

/// Newer files write a merge as ["a", "b"], and older ones as "a b". Empty if it is neither.
std::pair<std::string, std::string> halves_of(const Json& merge) {
  if (merge.is_array() && merge.size() == 2 && merge[0].is_string() && merge[1].is_string()) {
    return {merge[0].get<std::string>(), merge[1].get<std::string>()};
  }
  const std::string line = merge.is_string() ? merge.get<std::string>() : "";
  const std::size_t space = line.find(' ');
  if (space == std::string::npos) return {};
  return {line.substr(0, space), line.substr(space + 1)};
}

}  // namespace

BytePairs::BytePairs(const common::ConfigFile& settings, const Vocabulary& vocabulary)
    : fuse_unknown_(settings.flag("fuse_unk", false)),
      ignore_merges_(settings.flag("ignore_merges", false)) {
  for (const char* key :
       {"dropout", "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix"}) {
    settings.require_unused(key);
  }
  if (const std::string unknown = settings.text("unk_token", ""); !unknown.empty()) {
    unknown_ = vocabulary.id_of(unknown);
    if (!unknown_) settings.reject("lacks the token " + unknown);
  }

  if (!settings.value("merges").is_array()) settings.reject(R"(needs "merges" to be a JSON list)");
  std::size_t rank = 0;
  for (const Json& merge : settings.value("merges")) {
    const auto [left, right] = halves_of(merge);
    const auto left_id = vocabulary.id_of(left);
    const auto right_id = vocabulary.id_of(right);
    const auto result = vocabulary.id_of(left + right);
    if (!left_id || !right_id || !result) {
      settings.reject("has the merge " + merge.dump() +
                      ", which does not join two tokens of the vocabulary into a third");
    }
    merges_[{*left_id, *right_id}] = {.rank = rank++, .result = *result};
  }
}

TokenIds BytePairs::encode(std::string_view word, const Vocabulary& vocabulary) const {
  if (ignore_merges_) {
    if (const auto whole = vocabulary.id_of(std::string(word))) return {*whole};
  }
  return merged(characters_of(word, vocabulary));
}

/// Without a token for the unknown, Hugging Face leaves out a character that the vocabulary lacks.
TokenIds BytePairs::characters_of(std::string_view word, const Vocabulary& vocabulary) const {
  TokenIds ids;
  bool after_unknown = false;
  while (!word.empty()) {
    const std::string character(first_character(word));
    word.remove_prefix(character.size());
    const std::optional<std::int64_t> id = vocabulary.id_of(character);
    if (id) {
      ids.push_back(*id);
    } else if (unknown_ && !(fuse_unknown_ && after_unknown)) {
      ids.push_back(*unknown_);
    }
    after_unknown = !id;
  }
  return ids;
}

/// Merges from a queue, since searching for the best pair each time is quadratic in a long word.
TokenIds BytePairs::merged(TokenIds ids) const {
  // The tokens form a linked list. A merge keeps the left one's place and unlinks the right one.
  constexpr std::int64_t unlinked = -1;
  const std::int64_t end = std::ssize(ids);
  std::vector<std::int64_t> previous(end);
  std::vector<std::int64_t> next(end);
  std::iota(previous.begin(), previous.end(), -1);
  std::iota(next.begin(), next.end(), 1);

  const auto merge_at = [&](std::int64_t at) -> const Merge* {
    if (at < 0 || next[at] == end) return nullptr;
    const auto found = merges_.find({ids[at], ids[next[at]]});
    return found == merges_.end() ? nullptr : &found->second;
  };
  using RankAndPlace = std::pair<std::size_t, std::int64_t>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> queue;
  const auto offer = [&](std::int64_t at) {
    if (const Merge* merge = merge_at(at)) queue.emplace(merge->rank, at);
  };

  for (std::int64_t at = 0; at < end; ++at) offer(at);
  while (!queue.empty()) {
    const auto [rank, at] = queue.top();
    queue.pop();
    const Merge* merge = merge_at(at);
    if (merge == nullptr || merge->rank != rank) continue;  // An earlier merge took one of the two.
    ids[at] = merge->result;
    ids[next[at]] = unlinked;
    next[at] = next[next[at]];
    if (next[at] != end) previous[next[at]] = at;
    offer(previous[at]);
    offer(at);
  }
  std::erase(ids, unlinked);
  return ids;
}

std::optional<std::int64_t> BytePairs::token_without_merge(const Vocabulary& vocabulary,
                                                           const TokenIds& exempt) const {
  std::set<std::int64_t> explained(exempt.begin(), exempt.end());
  for (const auto& [pair, merge] : merges_) explained.insert(merge.result);
  for (std::int64_t id = 0; id < vocabulary.size(); ++id) {
    const std::string* token = vocabulary.token_of(id);
    if (token == nullptr || explained.contains(id)) continue;
    for (std::size_t cut = 1; cut < token->size(); ++cut) {
      if (vocabulary.id_of(token->substr(0, cut)) && vocabulary.id_of(token->substr(cut)))
        return id;
    }
  }
  return std::nullopt;
}

}  // namespace tokenizer
