#pragma once

#include <functional>
#include <string>

#include "common/config_file.h"

namespace tokenizer {

/// Gives the bytes that a token adds to a text, of which it may be the first.
using Decoder = std::function<std::string(const std::string& token, bool first)>;

/// `settings` is the "decoder" of a tokenizer.json. If it is empty, tokens are joined with spaces.
Decoder make_decoder(const common::ConfigFile& settings);

}  // namespace tokenizer
