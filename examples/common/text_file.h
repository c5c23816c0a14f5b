#pragma once

// UTF-8 text as any editor saves it: with or without a byte-order mark, with any line ending.

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace common {

/// Throws `lt::Error` if `text` is not UTF-8. `source` names the text in the message.
std::u32string decode_utf8(std::string_view text, const std::string& source);
std::string encode_utf8(std::u32string_view text);

/// Every line without its ending and trailing blanks. Throws `lt::Error` unless all are UTF-8.
std::vector<std::string> read_lines(std::istream& in, const std::string& source);

}  // namespace common
