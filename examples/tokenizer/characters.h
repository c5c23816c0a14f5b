#pragma once

// The classes of characters that Hugging Face's tokenizers uses.

#include <string_view>

namespace tokenizer {

/// The character that `text` starts with, as its bytes. `text` is UTF-8 and not empty.
std::string_view first_character(std::string_view text);
std::string_view last_character(std::string_view text);
/// Takes the bytes of one character.
char32_t code_point(std::string_view character);

bool is_space(char32_t c);
/// What the Digits pre-tokenizer cuts at.
bool is_number(char32_t c);
bool is_mark(char32_t c);
/// What `\w` matches in a regular expression.
bool is_word_character(char32_t c);

// Those assigned since Unicode 14, which Hugging Face's patterns know and PCRE2 may not.
bool is_newer_letter(char32_t c);
bool is_newer_number(char32_t c);

// BERT's classes are those of Unicode 8, whatever version utf8proc has.

/// Controls other than tabs and line ends, invisible formatting, private characters and U+FFFD.
bool is_bert_control(char32_t c);
bool is_bert_accent(char32_t c);
/// This includes ASCII's symbols, such as $ and +, but not those beyond ASCII.
bool is_bert_punctuation(char32_t c);
bool is_bert_ideograph(char32_t c);

}  // namespace tokenizer
