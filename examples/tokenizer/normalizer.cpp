#include "normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "characters.h"
#include "common/text_file.h"

namespace tokenizer {
namespace {

int combining_class(char32_t c) { return utf8proc_get_property(c)->combining_class; }

/// By combining class. Marks of one class keep their order.
void sort_marks(std::span<char32_t> run) {
  std::multimap<int, char32_t> sorted;
  for (const char32_t c : run) sorted.emplace(combining_class(c), c);
  auto place = run.begin();
  for (const auto& [rank, c] : sorted) *place++ = c;
}

/// NFD, or with `compatible` NFKD. utf8proc's own takes quadratic time to sort a run of marks.
void decompose(std::u32string& text, bool compatible) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  for (const char32_t c : std::exchange(text, {})) {
    std::array<utf8proc_int32_t, 18> parts{};  // Unicode's longest decomposition.
    const auto count = utf8proc_decompose_char(c, parts.data(), parts.size(), options, nullptr);
    text.append(parts.begin(), parts.begin() + std::min(count, std::ssize(parts)));
  }
  for (auto run = text.begin(); run != text.end();) {
    const auto end = std::ranges::find(run + 1, text.end(), 0, combining_class);
    if (end - run > 1) sort_marks({run, end});
    run = end;
  }
}

/// Makes NFC of NFD, and NFKC of NFKD.
void compose(std::u32string& text) {
  std::vector<utf8proc_int32_t> codes(text.begin(), text.end());
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  const auto count = utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options);
  text.assign(codes.begin(), codes.begin() + count);
}

void lowercase(std::u32string& text) {
  for (const char32_t c : std::exchange(text, {})) {
    text += static_cast<char32_t>(utf8proc_tolower(c));
    if (c == U'İ') text += U'\u0307';  // The one capital whose lower case is two characters.
  }
}

void clean(std::u32string& text) {
  std::erase_if(text, is_bert_control);
  std::ranges::replace_if(text, is_space, U' ');
}

void space_ideographs(std::u32string& text) {
  for (const char32_t c : std::exchange(text, {})) {
    if (is_bert_ideograph(c)) {
      text += {U' ', c, U' '};
    } else {
      text += c;
    }
  }
}

void strip_bert_accents(std::u32string& text) {
  decompose(text, /*compatible=*/false);
  std::erase_if(text, is_bert_accent);
}

}  // namespace

Normalizer::Normalizer(const common::ConfigFile& settings, bool lowercase_first) {
  if (lowercase_first) steps_.emplace_back(lowercase);
  if (!settings.json().empty()) add_steps(settings);
}

void Normalizer::add_steps(const common::ConfigFile& settings) {
  const std::string type = settings.text("type");
  if (type == "Sequence") {
    for (const common::ConfigFile& step : settings.sections("normalizers")) add_steps(step);
  } else if (type == "BertNormalizer") {
    add_bert_steps(settings);
  } else if (type == "Lowercase") {
    steps_.emplace_back(lowercase);
  } else if (type == "StripAccents") {
    steps_.emplace_back([](std::u32string& text) { std::erase_if(text, is_mark); });
  } else if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    const bool compatible = type.starts_with("NFK");
    steps_.emplace_back([compatible](std::u32string& text) { decompose(text, compatible); });
    if (type.ends_with('C')) steps_.emplace_back(compose);
  } else {
    settings.unsupported("the normalizer \"" + type + '"');
  }
}

void Normalizer::add_bert_steps(const common::ConfigFile& settings) {
  const bool lower = settings.flag("lowercase", true);
  if (settings.flag("clean_text", true)) steps_.emplace_back(clean);
  if (settings.flag("handle_chinese_chars", true)) steps_.emplace_back(space_ideographs);
  if (settings.flag("strip_accents", lower)) steps_.emplace_back(strip_bert_accents);
  if (lower) steps_.emplace_back(lowercase);
}

std::string Normalizer::operator()(std::string_view text) const {
  std::u32string characters = common::decode_utf8(text, "the text");
  for (const auto& step : steps_) step(characters);
  return common::encode_utf8(characters);
}

}  // namespace tokenizer
