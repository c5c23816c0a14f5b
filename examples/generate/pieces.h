#pragma once

#include <string_view>
#include <vector>

namespace generate {

/// Cuts text into the pieces that no token crosses, as GPT-2's regular expression does:
///
///     's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
std::vector<std::u32string_view> split_pieces(std::u32string_view text);

}  // namespace generate
