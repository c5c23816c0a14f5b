#include "decoder.h"

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#include "byte_level.h"

namespace tokenizer {
namespace {

/// Takes out the spaces that English does not put before punctuation and contractions.
std::string cleaned_up(std::string text) {
  constexpr auto replacements =
      std::to_array<std::pair<std::string_view, std::string_view>>({{" .", "."},
                                                                    {" ?", "?"},
                                                                    {" !", "!"},
                                                                    {" ,", ","},
                                                                    {" ' ", "'"},
                                                                    {" n't", "n't"},
                                                                    {" 'm", "'m"},
                                                                    {" do not", " don't"},
                                                                    {" 's", "'s"},
                                                                    {" 've", "'ve"},
                                                                    {" 're", "'re"}});
  for (const auto& [from, to] : replacements) {
    for (std::size_t at = text.find(from); at != std::string::npos;
         at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

}  // namespace

Decoder make_decoder(const common::ConfigFile& settings) {
  if (settings.json().empty()) {
    return [](const std::string& token, bool first) { return first ? token : ' ' + token; };
  }
  const std::string type = settings.text("type");
  if (type == "ByteLevel") {
    return [](const std::string& token, bool /*first*/) { return bytes_of_spelling(token); };
  }
  if (type != "WordPiece") settings.unsupported("the decoder \"" + type + '"');
  return [prefix = settings.text("prefix", "##"), clean = settings.flag("cleanup", true)](
             const std::string& token, bool first) {
    std::string text = token;
    if (!first) text = token.starts_with(prefix) ? token.substr(prefix.size()) : ' ' + token;
    return clean ? cleaned_up(text) : text;
  };
}

}  // namespace tokenizer
