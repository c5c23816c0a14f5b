#include "pre_tokenizer.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "byte_level.h"
#include "characters.h"
#include "pattern.h"

namespace tokenizer {
namespace {

using common::ConfigFile;
using Matches = std::vector<std::string_view>;
using Matcher = std::function<Matches(std::string_view)>;

constexpr const char* gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// What becomes of a match. The comments show "a--b" cut at "-".
enum class Behavior : std::uint8_t {
  removed,               ///< a b
  isolated,              ///< a - - b
  merged_with_previous,  ///< a- - b
  merged_with_next,      ///< a - -b
  contiguous,            ///< a -- b
};

Behavior behavior_of(const ConfigFile& settings) {
  const std::string name = settings.text("behavior", "Isolated");
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::merged_with_previous;
  if (name == "MergedWithNext") return Behavior::merged_with_next;
  if (name == "Contiguous") return Behavior::contiguous;
  settings.unsupported("the behavior \"" + name + '"');
}

/// Whether two neighbouring parts of the text, each a match or a gap, belong to one word.
bool stay_together(Behavior behavior, bool left_matches, bool right_matches) {
  switch (behavior) {
    case Behavior::merged_with_previous: return !left_matches && right_matches;
    case Behavior::merged_with_next: return left_matches && !right_matches;
    case Behavior::contiguous: return left_matches == right_matches;
    default: return false;
  }
}

/// With `invert`, the gaps between the matches are treated as the matches.
PreTokenizer::Step split(Matcher matcher, Behavior behavior, bool invert = false) {
  return [=, matcher = std::move(matcher)](std::string_view text, PreTokenizer::Words& words) {
    std::string word;
    bool left_matches = false;
    const auto end_word = [&] {
      if (!word.empty()) words.push_back(std::exchange(word, {}));
    };
    const auto take = [&](std::size_t length, bool matches) {
      if (!stay_together(behavior, left_matches, matches)) end_word();
      if (!matches || behavior != Behavior::removed) word += text.substr(0, length);
      text.remove_prefix(length);
      left_matches = matches;
    };
    for (const std::string_view match : matcher(text)) {
      if (match.data() != text.data()) take(match.data() - text.data(), invert);
      take(match.size(), !invert);
    }
    if (!text.empty()) take(text.size(), invert);
    end_word();
  };
}

Matcher each_character(bool (*holds)(char32_t)) {
  return [holds](std::string_view text) {
    Matches all;
    while (!text.empty()) {
      const std::string_view character = first_character(text);
      if (holds(code_point(character))) all.push_back(character);
      text.remove_prefix(character.size());
    }
    return all;
  };
}

Matcher each_match(const std::string& pattern, const ConfigFile& file) {
  return std::bind_front(&Pattern::matches, Pattern(pattern, file));
}

/// `pattern` has either a "Regex", or a "String" to be found as it is.
Matcher matcher_of(const ConfigFile& pattern) {
  if (!pattern.has("String")) return each_match(pattern.text("Regex"), pattern);
  std::string escaped;
  for (const char c : pattern.text("String")) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return each_match(escaped, pattern);
}

}  // namespace

PreTokenizer::PreTokenizer(const ConfigFile& settings) {
  if (!settings.json().empty()) add_steps(settings);
}

void PreTokenizer::add_steps(const ConfigFile& settings) {
  const std::string type = settings.text("type");
  const Step at_spaces = split(each_character(is_space), Behavior::removed);
  if (type == "Sequence") {
    for (const ConfigFile& step : settings.sections("pretokenizers")) add_steps(step);
  } else if (type == "BertPreTokenizer") {
    steps_.push_back(at_spaces);
    steps_.push_back(split(each_character(is_bert_punctuation), Behavior::isolated));
  } else if (type == "ByteLevel") {
    add_byte_level_steps(settings);
  } else if (type == "Digits") {
    const bool apart = settings.flag("individual_digits", false);
    steps_.push_back(
        split(each_character(is_number), apart ? Behavior::isolated : Behavior::contiguous));
  } else if (type == "Punctuation") {
    steps_.push_back(split(each_character(is_bert_punctuation), behavior_of(settings)));
  } else if (type == "Split") {
    steps_.push_back(split(matcher_of(settings.section("pattern")), behavior_of(settings),
                           settings.flag("invert", false)));
  } else if (type == "Whitespace") {
    steps_.push_back(at_spaces);
    steps_.push_back(split(each_character(is_word_character), Behavior::contiguous));
  } else if (type == "WhitespaceSplit") {
    steps_.push_back(at_spaces);
  } else {
    settings.unsupported("the pre-tokenizer \"" + type + '"');
  }
}

void PreTokenizer::add_byte_level_steps(const ConfigFile& settings) {
  if (settings.flag("add_prefix_space", true)) {
    steps_.emplace_back([](std::string_view word, Words& words) {
      words.push_back((word.starts_with(' ') ? "" : " ") + std::string(word));
    });
  }
  if (settings.flag("use_regex", true)) {
    steps_.push_back(split(each_match(gpt2_pattern, settings), Behavior::isolated));
  }
  steps_.emplace_back(
      [](std::string_view word, Words& words) { words.push_back(spell_bytes(word)); });
}

PreTokenizer::Words PreTokenizer::operator()(std::string_view text) const {
  Words words{std::string(text)};
  for (const Step& step : steps_) {
    for (const std::string& word : std::exchange(words, {})) step(word, words);
  }
  return words;
}

}  // namespace tokenizer
