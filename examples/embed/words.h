#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace embed {

/// Cuts text into words as uncased BERT does: in lower case, without accents or control
/// characters, and with each punctuation mark and each CJK ideograph as a word of its own.
///
/// Hugging Face's tokenizer has older Unicode tables than utf8proc, so the two disagree on a few
/// hundred rare marks that were added or reclassified after Unicode 8.
std::vector<std::u32string> split_words(std::u32string_view text);

}  // namespace embed
