#pragma once

// The index of a sharded model is JSON whose "weight_map" gives the file of each tensor.

#include <lt/io.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "io/common/header_budget.h"
#include "io/disk/input_file.h"

namespace lt::io {

using ShardVisitor = std::function<void(const std::string& tensor, std::string_view shard)>;

/// Visits the "weight_map" as it is written, and keeps nothing.
void visit_shard_index(InputFile& file, const HeaderBudget& budget, const ShardVisitor& visit);

/// Returns the map from tensors to shards. Throws unless each shard's path is relative and stays
/// inside the index's folder.
TextMap read_shard_index(InputFile& file, HeaderBudget& budget);

std::string shard_index_for(const TextMap& shards, std::uint64_t total_bytes);

}  // namespace lt::io
