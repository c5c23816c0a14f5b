#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "io/source.h"

namespace lt::io {

/// Parses `file` or its header, and refuses what nlohmann-json would let through: a repeated key,
/// text after a NUL, and nesting that only a damaged header has.
nlohmann::json parse_strict_json(const std::string& text, const Source& file);

}  // namespace lt::io
