#include "byte_level.h"

#include <cstddef>

#include "common/text_file.h"

namespace tokenizer {
namespace {

/// The character for each byte: itself if visible, and else the next one from U+0100.
const std::u32string& alphabet() {
  static const std::u32string characters = [] {
    std::u32string all;
    char32_t spare = 0x100;
    for (char32_t byte = 0; byte < 256; ++byte) {
      const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      all += visible ? byte : spare++;
    }
    return all;
  }();
  return characters;
}

}  // namespace

std::string spell_bytes(std::string_view bytes) {
  std::u32string spelling;
  for (const unsigned char byte : bytes) spelling += alphabet()[byte];
  return common::encode_utf8(spelling);
}

std::string bytes_of_spelling(std::string_view token) {
  std::string bytes;
  for (const char32_t character : common::decode_utf8(token, "a token")) {
    const std::size_t byte = alphabet().find(character);
    if (byte == std::u32string::npos) return std::string(token);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace tokenizer
