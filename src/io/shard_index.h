#pragma once

// The index of a sharded model is JSON whose "weight_map" gives the file of each tensor.

#include <lt/io.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "io/input_file.h"

namespace lt::io {

/// What a folder stands for, and what its index adds to a model's name.
inline constexpr std::string_view model_name = "model.safetensors";
inline constexpr std::string_view index_suffix = ".index.json";

/// From tensors to shards, whose paths are relative and do not climb out of the index's folder.
TextMap read_shard_index(InputFile& file);

std::string shard_index_for(const TextMap& shards, std::uint64_t total_bytes);

}  // namespace lt::io
