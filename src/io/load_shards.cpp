#include "io/load_shards.h"

#include <map>
#include <string>

#include "io/quote.h"
#include "io/safetensors_header.h"
#include "io/shard_index.h"

namespace lt::io {

void load_shards(InputFile& index, Loader& loader) {
  const TextMap listed = read_shard_index(index);
  const std::filesystem::path folder = index.path().parent_path();

  struct Shard {
    Header header;
    InputFile::Version version;
  };
  std::map<std::string, Shard> shards;
  for (const auto& [name, shard] : listed) shards.try_emplace(shard);

  // Shards are opened one at a time, and so twice: there may be more than a process can hold open.
  TextMap found;
  for (auto& [file_name, shard] : shards) {
    InputFile file(folder / file_name, loader.request());
    shard = {read_safetensors_header(file), file.version()};
    // The index chooses between copies of a tensor. One that it leaves out is loaded all the same.
    std::erase_if(shard.header.entries, [&, &here = file_name](const Entry& entry) {
      const auto home = listed.find(entry.name);
      return home != listed.end() && home->second != here;
    });
    for (const Entry& entry : shard.header.entries) {
      if (!found.emplace(entry.name, file_name).second) {
        index.damaged("it does not say whether tensor " + quote(entry.name) + " is that of " +
                      quote(found.at(entry.name)) + " or of " + quote(file_name));
      }
      loader.announce(entry);
    }
  }
  for (const auto& [name, shard] : listed) {
    if (found.contains(name)) continue;
    index.damaged("it puts tensor " + quote(name) + " in " + quote(shard) + ", which lacks it");
  }

  for (const auto& [file_name, shard] : shards) {
    InputFile file(folder / file_name, loader.request());
    if (file.version() != shard.version) {
      file.fail(ErrorKind::file, "changed while the model was being read");
    }
    for (const Entry& entry : shard.header.entries) loader.add(file, entry);
    loader.add_metadata(shard.header.metadata);
  }
}

}  // namespace lt::io
