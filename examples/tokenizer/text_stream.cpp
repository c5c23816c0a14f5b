#include "text_stream.h"

#include <cstddef>
#include <utility>

namespace tokenizer {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";

/// Of the character that starts with this byte, or 0 if none does.
std::size_t length_of(unsigned char first) {
  if (first < 0x80) return 1;
  if (first < 0xC2) return 0;
  if (first < 0xE0) return 2;
  if (first < 0xF0) return 3;
  return first < 0xF5 ? 4 : 0;
}

bool continues(std::string_view start, unsigned char byte) {
  if (byte < 0x80 || byte > 0xBF) return false;
  if (start == "\xE0") return byte >= 0xA0;  // Not a longer spelling than is needed.
  if (start == "\xF0") return byte >= 0x90;
  if (start == "\xED") return byte < 0xA0;  // Not a surrogate.
  if (start == "\xF4") return byte < 0x90;  // Not past U+10FFFF.
  return true;
}

}  // namespace

std::string TextStream::append(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (!continues(unfinished_, byte)) text += finish();
    unfinished_ += byte;
    const std::size_t length = length_of(unfinished_.front());
    if (length == 0) text += finish();
    if (length == unfinished_.size()) text += std::exchange(unfinished_, {});
  }
  return text;
}

std::string TextStream::finish() {
  return std::exchange(unfinished_, {}).empty() ? "" : std::string(replacement);
}

}  // namespace tokenizer
