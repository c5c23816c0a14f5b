#pragma once

// A byte-level vocabulary spells each of the 256 bytes with a visible character: a space is "Ġ".

#include <string>
#include <string_view>

namespace tokenizer {

std::string spell_bytes(std::string_view bytes);

/// The reverse. A token with a character that stands for no byte is returned as it is.
std::string bytes_of_spelling(std::string_view token);

}  // namespace tokenizer
