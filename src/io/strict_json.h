#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "io/input_file.h"

namespace lt::io {

/// Parses the header of `file`, and refuses what nlohmann-json would let through: a repeated key,
/// text after a NUL, and nesting that only a damaged header has.
nlohmann::json parse_strict_json(const std::string& text, const InputFile& file);

}  // namespace lt::io
