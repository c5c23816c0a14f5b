#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "io/common/quote.h"
#include "io/disk/input_file.h"
#include "io/safetensors/old_model.h"
#include "io/safetensors/save.h"
#include "io/safetensors/shard_index.h"
#include "io/safetensors/shard_names.h"

// No shard is ever written over. New shards get names that are free, one rename of the index
// switches from the old model to the new, and only then do the old shards go.

namespace lt::io {
namespace {

namespace fs = std::filesystem;

std::vector<NamedTensors> split_into_shards(const NamedTensors& tensors,
                                            std::uint64_t shard_bytes) {
  std::vector<NamedTensors> shards;
  std::uint64_t filled = 0;
  for (const auto& [name, tensor] : tensors) {
    if (shards.empty() || filled + bytes_in(tensor) > shard_bytes) {
      shards.emplace_back().metadata() = tensors.metadata();
      filled = 0;
    }
    shards.back().set(name, tensor);
    filled += bytes_in(tensor);
  }
  return shards;
}

/// Chooses the new shards' names: the customary ones if they are free, and otherwise ones with a
/// unique tag. An existing index also forces a tag, because it may list the customary names and
/// would then load a mix of old and new shards.
std::vector<std::string> free_names(const Destination& destination, std::size_t count) {
  const fs::path& model = destination.path();
  const auto is_taken = [&](const std::string& name) {
    return entry_exists(destination.folder() / name);
  };
  std::vector<std::string> names = shard_names(model, count, "");
  if (destination.is_exclusive() && !entry_exists(index_path_of(model)) &&
      std::ranges::none_of(names, is_taken)) {
    return names;
  }
  return shard_names(model, count, unique_tag());
}

}  // namespace

void save_shards(const Destination& destination, const NamedTensors& tensors,
                 std::uint64_t shard_bytes) {
  const fs::path& path = destination.path();
  if (!is_utf8(path.filename().native())) {
    destination.context().fail(ErrorKind::argument, path,
                               "cannot be named in an index: it is not UTF-8");
  }
  OldModel old(destination);
  const std::vector<NamedTensors> shards = split_into_shards(tensors, shard_bytes);
  const std::vector<std::string> names = free_names(destination, shards.size());

  OutputFile index(destination, index_path_of(path), old.index_permissions());
  old.write_journal(names);
  std::size_t written = 0;
  try {
    TextMap weight_map;
    std::uint64_t total_bytes = 0;
    for (const NamedTensors& shard : shards) {
      for (const auto& [name, tensor] : shard) {
        weight_map[name] = names[written];
        total_bytes += bytes_in(tensor);
      }
      OutputFile file(destination, destination.folder() / names[written], old.permissions());
      write_safetensors(file, shard);
      file.commit();
      ++written;
    }
    index.write(shard_index_for(weight_map, total_bytes));
    index.commit();
  } catch (...) {
    for (std::size_t i = 0; i < written; ++i) unlink((destination.folder() / names[i]).c_str());
    throw;
  }
  old.remove_single_file_and_shards();
}

}  // namespace lt::io
