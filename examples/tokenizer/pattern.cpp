#include "pattern.h"

#include <lt/error.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <cctype>
#include <cstddef>
#include <new>

#include "characters.h"

namespace tokenizer {
namespace {

std::string message_of(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// The first part of a pattern that has a meaning of its own: an escape, the start of a group, a
/// count in braces, or else one character.
std::string_view first_item(std::string_view pattern, bool in_class) {
  const auto through = [&](char last) {
    const std::size_t at = pattern.find(last);
    return at == std::string_view::npos ? pattern : pattern.substr(0, at + 1);
  };
  if (pattern.starts_with("\\p{") || pattern.starts_with("\\P{") || pattern.starts_with("\\x{")) {
    return through('}');
  }
  if (pattern.starts_with('\\') || pattern.starts_with("&&")) return pattern.substr(0, 2);
  if (in_class) return pattern.substr(0, 1);
  if (pattern.starts_with("(?i") || pattern.starts_with("(?<")) return pattern.substr(0, 4);
  if (pattern.starts_with("(?")) return pattern.substr(0, 3);
  if (pattern.starts_with("{,")) return through('}');
  return pattern.substr(0, pattern.starts_with("}+") ? 2 : 1);
}

/// Whether the two libraries agree on an item. Among those on which they do not are \w, \h, scripts
/// such as \p{Han}, flags other than i, a class within a class, and the counts {,2} and {1,2}+.
bool is_portable(std::string_view item, bool in_class) {
  if (item.size() == 1) return item != "[" || !in_class;
  if (item.starts_with("(?")) {
    return item == "(?i:" || item == "(?<=" || item == "(?<!" || is_one_of(item.back(), ":=!>");
  }
  if (!item.starts_with('\\')) return item == "&&" && !in_class;
  if (item.size() == 2) {
    return std::isalnum(static_cast<unsigned char>(item[1])) == 0 || is_one_of(item[1], "dDfnrtx");
  }
  constexpr std::size_t longest_category = std::string_view("\\p{Lu}").size();
  return item[1] == 'x' || item.size() <= longest_category;
}

std::string for_pcre2(std::string_view pattern, const common::ConfigFile& file) {
  std::string result;
  for (bool in_class = false; !pattern.empty();) {
    const std::string_view item = first_item(pattern, in_class);
    pattern.remove_prefix(item.size());
    if (item == "\\s" || item == "\\S") {
      // PCRE2's own \s also takes U+180E, which was a space until Unicode 6.3.
      result += item == "\\s" ? "\\p{White_Space}" : "\\P{White_Space}";
    } else if (is_portable(item, in_class)) {
      result += item;
    } else {
      file.unsupported("a pattern with " + std::string(item) + (in_class ? " in a class" : ""));
    }
    if (item == "[" || item == "]") in_class = item == "[";
  }
  return result;
}

/// Puts a letter or a number that PCRE2 knows in place of each that it may not. It has as many
/// bytes, so that a match has the same offsets in `text`.
std::string with_known_characters(std::string_view text) {
  std::string result;
  while (result.size() < text.size()) {
    const std::string_view character = first_character(text.substr(result.size()));
    const bool basic_plane = character.size() < 4;
    if (is_newer_letter(code_point(character))) {
      result += basic_plane ? "\u1200" : "\U00010000";
    } else if (is_newer_number(code_point(character))) {
      result += basic_plane ? "\u0966" : "\U000104A0";
    } else {
      result += character;
    }
  }
  return result;
}

}  // namespace

Pattern::Pattern(const std::string& pattern, const common::ConfigFile& file) {
  // In Oniguruma, ^ and $ always match at the ends of lines.
  const std::string source = "(*LF)(?m)" + for_pcre2(pattern, file);
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_ = {pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                         PCRE2_UTF | PCRE2_UCP, &error, &offset, nullptr),
           pcre2_code_free};
  if (!code_) file.reject("has the malformed pattern " + pattern + ": " + message_of(error));
}

std::vector<std::string_view> Pattern::matches(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!data) throw std::bad_alloc();
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());

  const std::string subject = with_known_characters(text);
  std::vector<std::string_view> all;
  for (std::size_t at = 0; at < text.size();) {
    // A check of the UTF-8 would read the rest of the text for each match.
    const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(subject.data()),
                                   subject.size(), at, PCRE2_NO_UTF_CHECK, data.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) {
      throw lt::Error(lt::ErrorKind::bound,
                      "cannot cut the text into words: " + message_of(status));
    }
    const std::string_view match = text.substr(bounds[0], bounds[1] - bounds[0]);
    // An empty match does not count where the one before it ends, and must not be found again.
    if (!match.empty() || all.empty() || all.back().end() != match.begin()) all.push_back(match);
    at = bounds[1];
    if (match.empty() && at < text.size()) at += first_character(text.substr(at)).size();
  }
  return all;
}

}  // namespace tokenizer
