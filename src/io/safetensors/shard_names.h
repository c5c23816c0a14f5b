#pragma once

// The names of a model's files. The custom is model.safetensors, or else
// model.safetensors.index.json with shards such as model-00001-of-00003.safetensors.

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lt::io {

/// The file that is meant when a path is a folder, and the suffix that turns a model's name into
/// its index's.
inline constexpr std::string_view model_name = "model.safetensors";
inline constexpr std::string_view index_suffix = ".index.json";

std::filesystem::path index_path_of(const std::filesystem::path& model);

/// How the names of the model's shards start.
std::string shard_stem(const std::filesystem::path& model);

/// Returns the names of `count` shards. A `tag` that is not empty goes before the extension.
std::vector<std::string> shard_names(const std::filesystem::path& model, std::size_t count,
                                     const std::string& tag);

/// Whether `name` is the name of a shard of `model`, in the same folder. An index may list any
/// file, but only these are known to belong to the model, so only these may be deleted with it.
bool is_shard_of(const std::filesystem::path& model, std::string_view name);

}  // namespace lt::io
