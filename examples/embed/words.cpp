#include "words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <utility>

namespace embed {
namespace {

bool is_space(char32_t c) {
  const utf8proc_category_t category = utf8proc_category(c);
  return c == '\t' || c == '\n' || c == '\r' || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

/// Accents, controls, invisible formatting, private characters and the replacement character.
bool is_dropped(char32_t c) {
  const utf8proc_category_t category = utf8proc_category(c);
  return c == 0xFFFD || category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_CC ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO;
}

/// BERT counts ASCII's symbols, such as $ and +, as punctuation, but not those beyond ASCII.
bool is_punctuation(char32_t c) {
  const utf8proc_category_t category = utf8proc_category(c);
  const bool punctuation = category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
  const bool symbol = category >= UTF8PROC_CATEGORY_SM && category <= UTF8PROC_CATEGORY_SO;
  return punctuation || (symbol && c < 0x80);
}

bool is_ideograph(char32_t c) {
  // Unicode's extension E starts at 0x2B820, but Hugging Face's tokenizer starts it at 0x2B920.
  constexpr auto blocks = std::to_array<std::pair<char32_t, char32_t>>({{0x3400, 0x4DBF},
                                                                        {0x4E00, 0x9FFF},
                                                                        {0xF900, 0xFAFF},
                                                                        {0x20000, 0x2A6DF},
                                                                        {0x2A700, 0x2B81F},
                                                                        {0x2B920, 0x2CEAF},
                                                                        {0x2F800, 0x2FA1F}});
  return std::ranges::any_of(
      blocks, [c](const auto& block) { return c >= block.first && c <= block.second; });
}

/// NFD, which parts letters from their accents. It need not sort the accents, since they go.
std::u32string decompose(std::u32string_view text) {
  std::u32string result;
  for (const char32_t c : text) {
    std::array<utf8proc_int32_t, 4> parts{};  // Unicode's longest canonical decomposition.
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(c, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    result.append(parts.begin(), parts.begin() + std::min(count, std::ssize(parts)));
  }
  return result;
}

}  // namespace

std::vector<std::u32string> split_words(std::u32string_view text) {
  std::vector<std::u32string> words;
  bool in_word = false;
  for (const char32_t c : decompose(text)) {
    if (is_space(c)) {
      in_word = false;
    } else if (!is_dropped(c)) {
      const bool stands_alone = is_punctuation(c) || is_ideograph(c);
      if (stands_alone || !in_word) words.emplace_back();
      words.back() += static_cast<char32_t>(utf8proc_tolower(c));
      in_word = !stands_alone;
    }
  }
  return words;
}

}  // namespace embed
