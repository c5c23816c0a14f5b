#pragma once

#include <string_view>

namespace lt::io {

/// What a file that is not safetensors seems to be, from its first bytes, and what to do about it.
/// The result continues a sentence whose subject is the file, and is empty if nothing matches.
std::string_view describe_other_format(std::string_view start);

}  // namespace lt::io
