#include "runtime/diagnostics/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <span>

namespace lt::runtime {
namespace {

std::string scaled(double number, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; number >= 999.5 && unit + 1 < units.size(); ++unit) number /= 1000;
  const int decimals = unit == 0 || number >= 99.95 ? 0 : 1 + static_cast<int>(number < 9.995);
  return fixed(number, decimals) + " " + std::string(units[unit]);
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

/// The length of the character that the text begins with, or 0 for a control or a stray byte.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  if (length == 1 || length > std::min<std::size_t>(4, text.size())) return 0;
  std::uint32_t point = lead & (0xFFU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!continues_character(byte)) return 0;
    point = (point << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 3> kLeast = {0xA0, 0x800, 0x10000};
  const bool surrogate = point >= 0xD800 && point < 0xE000;
  const bool noncharacter = point == 0xFFFE || point == 0xFFFF;  // Graphviz's SVG cannot hold them.
  return point >= kLeast[length - 2] && point <= 0x10FFFF && !surrogate && !noncharacter ? length
                                                                                         : 0;
}

std::size_t width_of(std::string_view cell) {
  return cell.size() - std::ranges::count_if(cell, continues_character);
}

}  // namespace

std::string fixed(double number, int decimals) {
  std::array<char, 400> digits{};
  return {
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, decimals).ptr};
}

std::string bytes_text(double bytes) {
  static constexpr std::array<std::string_view, 7> kUnits = {"B",  "kB", "MB", "GB",
                                                             "TB", "PB", "EB"};
  return bytes >= 0x1p62 ? "any amount" : scaled(bytes, kUnits);
}

std::string seconds_text(double seconds) {
  static constexpr std::array<std::string_view, 4> kUnits = {"ns", "us", "ms", "s"};
  return scaled(seconds * 1e9, kUnits);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string_view base_name(std::string_view file) { return file.substr(file.rfind('/') + 1); }

std::string place_text(std::string_view file, std::int64_t line) {
  if (line == 0) return file.empty() ? "an unknown line" : printable(file);
  return printable(base_name(file)) + ":" + std::to_string(line);
}

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    result += text.substr(0, length);
    if (length == 0) result += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

std::string table_text(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : std::span(rows).subspan(1)) {
    for (std::size_t i = 0; i < row.size() && row.size() > 1; ++i) {
      if (!row[i].empty())
        widths[i] = std::max({widths[i], width_of(row[i]), width_of(rows[0][i])});
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line = row.size() == 1 ? row[0] : "";
    for (std::size_t i = 0; i < row.size() && row.size() > 1; ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace lt::runtime
