#pragma once

// Writes safetensors files, whole or in shards.

#include <lt/io.h>

#include <cstdint>

#include "io/disk/destination.h"
#include "io/disk/output_file.h"

namespace lt::io {

/// The size of a tensor's elements in a file.
std::uint64_t bytes_in(const Tensor& tensor);

/// Writes the tensors and their metadata, all of whose text is known to be UTF-8.
void write_safetensors(OutputFile& file, const NamedTensors& tensors);

/// Replaces the model at the destination, whether that is one file or shards, by one file.
void save_single_file(const Destination& destination, const NamedTensors& tensors);
/// Replaces the model at the destination by shards and an index.
void save_shards(const Destination& destination, const NamedTensors& tensors,
                 std::uint64_t shard_bytes);

}  // namespace lt::io
