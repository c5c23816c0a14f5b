#include "io/safetensors/load_shards.h"

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/common/quote.h"
#include "io/safetensors/header.h"
#include "io/safetensors/shard_index.h"

namespace lt::io {
namespace {

struct Shard {
  std::vector<Entry> entries;
  InputFile::Version version{};
};

/// Reads a shard's header, and gives its metadata to the loader.
Shard read_shard(InputFile& file, std::string_view name, const TextMap& listed, Loader& loader) {
  // Shards repeat the metadata, and may repeat tensors. So the header is parsed against a copy of
  // the budget, and only what is kept is charged to the real one.
  HeaderBudget scratch = loader.budget();
  Header header = read_safetensors_header(file, scratch);

  for (const auto& [key, value] : header.metadata) {
    if (!loader.metadata().contains(key)) loader.budget().charge(key, value, file);
  }
  loader.add_metadata(std::move(header.metadata));

  Shard shard{.entries = {}, .version = file.version()};
  for (Entry& entry : header.entries) {
    // If several shards have a tensor, the index says which one counts. A tensor that the index
    // does not list is still loaded.
    const auto assigned = listed.find(entry.name);
    if (assigned != listed.end() && assigned->second != name) continue;
    loader.budget().charge(entry, file);
    shard.entries.push_back(std::move(entry));
  }
  return shard;
}

}  // namespace

void load_shards(InputFile& index, Loader& loader) {
  const TextMap listed = read_shard_index(index, loader.budget());
  const std::filesystem::path folder = index.path().parent_path();

  // Each shard is opened twice, for its header and then for its tensors, because there may be more
  // shards than a process can hold open.
  std::map<std::string_view, Shard> shards;
  std::map<std::string_view, std::string_view> found;
  for (const auto& [name, shard] : listed) shards.try_emplace(shard);
  for (auto& [file_name, shard] : shards) {
    InputFile file(folder / file_name, loader.context());
    shard = read_shard(file, file_name, listed, loader);
    for (const Entry& entry : shard.entries) {
      if (!found.emplace(entry.name, file_name).second) {
        index.fail_damaged("it does not say whether tensor " + quote(entry.name) + " is that of " +
                           quote(found.at(entry.name)) + " or of " + quote(file_name));
      }
      loader.reserve(entry);
    }
  }
  for (const auto& [name, shard] : listed) {
    if (found.contains(name)) continue;
    index.fail_damaged("it puts tensor " + quote(name) + " in " + quote(shard) +
                       ", which lacks it");
  }

  for (const auto& [file_name, shard] : shards) {
    InputFile file(folder / file_name, loader.context());
    // A save takes the index away before it removes a shard or reuses its name. So while the index
    // is in place, the shards that have been opened are its own.
    if (file.version() != shard.version || InputFile::version_at(index.path()) != index.version()) {
      file.fail(ErrorKind::file, "changed while the model was being read");
    }
    for (const Entry& entry : shard.entries) loader.add(file, entry);
  }
}

}  // namespace lt::io
