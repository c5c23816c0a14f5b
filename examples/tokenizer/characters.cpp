#include "characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

namespace tokenizer {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

#include "character_tables.inc"

// Unicode's extension E starts at 0x2B820, but Hugging Face's tokenizer starts it at 0x2B920.
constexpr auto bert_ideographs = std::to_array<Range>({{0x3400, 0x4DBF},
                                                       {0x4E00, 0x9FFF},
                                                       {0xF900, 0xFAFF},
                                                       {0x20000, 0x2A6DF},
                                                       {0x2A700, 0x2B81F},
                                                       {0x2B920, 0x2CEAF},
                                                       {0x2F800, 0x2FA1F}});

/// The zero-width joiners, and the letters in circles and squares, whose category is "symbol".
constexpr auto other_word_characters = std::to_array<Range>({{0x200C, 0x200D},
                                                             {0x24B6, 0x24E9},
                                                             {0x1F130, 0x1F149},
                                                             {0x1F150, 0x1F169},
                                                             {0x1F170, 0x1F189}});

bool contains(std::span<const Range> sorted, char32_t c) {
  const auto found = std::ranges::lower_bound(sorted, c, {}, &Range::last);
  return found != sorted.end() && found->first <= c;
}

bool has_category(char32_t c, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(c);
  return category >= first && category <= last;
}

bool is_continuation(unsigned char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

std::string_view first_character(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && is_continuation(text[end])) ++end;
  return text.substr(0, end);
}

std::string_view last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && is_continuation(text[start])) --start;
  return text.substr(start);
}

char32_t code_point(std::string_view character) {
  utf8proc_int32_t c = 0;
  utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()),
                   std::ssize(character), &c);
  return c;
}

bool is_space(char32_t c) {
  return (c >= '\t' && c <= '\r') || c == 0x85 ||
         has_category(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_number(char32_t c) {
  return has_category(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO) || contains(newer_digits, c);
}

bool is_mark(char32_t c) { return has_category(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME); }

bool is_word_character(char32_t c) {
  // The categories from Lu to Nl are the letters, the marks, the digits and the Roman numerals.
  return has_category(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         utf8proc_category(c) == UTF8PROC_CATEGORY_PC || contains(other_word_characters, c);
}

bool is_newer_letter(char32_t c) { return contains(newer_letters, c); }

bool is_newer_number(char32_t c) { return contains(newer_numbers, c); }

bool is_bert_control(char32_t c) { return contains(bert_controls, c); }

bool is_bert_accent(char32_t c) { return contains(bert_accents, c); }

bool is_bert_punctuation(char32_t c) { return contains(bert_punctuation, c); }

bool is_bert_ideograph(char32_t c) { return contains(bert_ideographs, c); }

}  // namespace tokenizer
