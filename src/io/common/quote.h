#pragma once

#include <string>
#include <string_view>

namespace lt::io {

/// Returns `text` in quotes for an error message. It may come from a file, so it is escaped and
/// clipped.
std::string quote(std::string_view text);

/// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

bool is_utf8(std::string_view text);

}  // namespace lt::io
