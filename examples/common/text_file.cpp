#include "text_file.h"

#include <lt/error.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <istream>
#include <sstream>

namespace common {

std::u32string decode_utf8(std::string_view text, const std::string& source) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  std::u32string characters;
  for (utf8proc_ssize_t at = 0; at < std::ssize(text);) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes + at, std::ssize(text) - at, &character);
    if (length < 0) {
      throw lt::Error(lt::ErrorKind::format, source + " is not valid UTF-8 at byte " +
                                                 std::to_string(at + 1) + "; convert it to UTF-8");
    }
    characters += static_cast<char32_t>(character);
    at += length;
  }
  return characters;
}

std::string encode_utf8(std::u32string_view text) {
  std::string result;
  for (const char32_t character : text) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const utf8proc_ssize_t length = utf8proc_encode_char(character, bytes.data());
    result.append(bytes.begin(), bytes.begin() + length);
  }
  return result;
}

std::vector<std::string> read_lines(std::istream& in, const std::string& source) {
  std::ostringstream whole;
  whole << in.rdbuf();
  std::string_view text = whole.view();

  // ASCII in UTF-16 is valid UTF-8, so the NULs between its letters are all that gives it away.
  if (text.find('\0') != std::string_view::npos) {
    throw lt::Error(lt::ErrorKind::format,
                    source + " has NUL bytes, so it is UTF-16 or not text; convert it to UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    decode_utf8(line, "line " + std::to_string(lines.size() + 1) + " of " + source);
    lines.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

}  // namespace common
