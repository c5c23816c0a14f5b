#pragma once

#include <lt/dtype.h>

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

#include "io/entry.h"
#include "io/source.h"

namespace lt::io {

/// "F32", "BOOL" and so on.
std::string_view safetensors_type(DType dtype);

/// Checks everything that can be checked without looking at other entries. The offsets are still
/// counted from the end of the header.
Entry parse_entry(const std::string& name, const nlohmann::json& fields, const Source& file);

}  // namespace lt::io
