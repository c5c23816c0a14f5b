#pragma once

#include <lt/dtype.h>

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/input_file.h"

namespace lt::io {

/// What a safetensors header says about one tensor.
struct Entry {
  std::string name;
  /// The type as the file spells it, and ours if we have it.
  std::string type_name;
  std::optional<DType> dtype;
  std::vector<std::int64_t> sizes;
  /// Where the elements are, counted from the end of the header.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t bytes() const { return end - begin; }
};

/// Checks everything that can be checked without looking at other entries.
Entry parse_entry(const std::string& name, const nlohmann::json& fields, const InputFile& file);

}  // namespace lt::io
