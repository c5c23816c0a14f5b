#include "pieces.h"

#include <utf8proc.h>

#include <cstddef>
#include <cstdint>

namespace generate {
namespace {

enum class Kind : std::uint8_t { letter, number, space, other };

Kind kind_of(char32_t c) {
  const utf8proc_category_t category = utf8proc_category(c);
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) return Kind::letter;
  if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO) return Kind::number;
  const bool separator = category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
  return separator || (c >= '\t' && c <= '\r') || c == 0x85 ? Kind::space : Kind::other;
}

std::size_t first_piece_length(std::u32string_view text) {
  for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  std::size_t length = text.size() > 1 && text.front() == ' ' ? 1 : 0;
  const Kind kind = kind_of(text[length]);
  while (length < text.size() && kind_of(text[length]) == kind) ++length;
  // A run of spaces leaves its last one to what follows.
  return kind == Kind::space && length > 1 && length < text.size() ? length - 1 : length;
}

}  // namespace

std::vector<std::u32string_view> split_pieces(std::u32string_view text) {
  std::vector<std::u32string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, first_piece_length(text)));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

}  // namespace generate
