#pragma once

#include <lt/io.h>

#include <cstdint>
#include <filesystem>

#include "io/output_file.h"

namespace lt::io {

/// The size of a tensor's elements in a file.
std::uint64_t bytes_in(const Tensor& tensor);

/// Writes the tensors and their metadata, all of whose text is known to be UTF-8.
void write_safetensors(OutputFile& file, const NamedTensors& tensors);

/// Replaces the model at `path`, whether that is one file or shards, by shards and an index.
void save_shards(const std::filesystem::path& path, const NamedTensors& tensors,
                 std::uint64_t shard_bytes, const Request& request);

}  // namespace lt::io
