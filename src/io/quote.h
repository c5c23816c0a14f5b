#pragma once

#include <string>
#include <string_view>

namespace lt::io {

/// `text` in quotes for an error message. It may come from a file, so it is escaped and clipped.
std::string quote(std::string_view text);

}  // namespace lt::io
