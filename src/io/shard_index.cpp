#include "io/shard_index.h"

#include <algorithm>
#include <climits>
#include <filesystem>

#include "io/quote.h"
#include "io/strict_json.h"

namespace lt::io {
namespace {

/// Goes by the text alone: links are the owner's business, and Hugging Face's cache is made of
/// them.
bool stays_inside(const std::string& name) {
  if (name.empty() || name.size() > PATH_MAX || name.find('\0') != std::string::npos) return false;
  const std::filesystem::path path = name;
  return path.is_relative() &&
         std::ranges::none_of(path, [](const auto& part) { return part == ".."; });
}

}  // namespace

TextMap read_shard_index(InputFile& file) {
  if (file.size() > max_header_bytes) {
    file.fail(ErrorKind::format, "is JSON over the limit of 100 MB for an index");
  }
  const nlohmann::json json = parse_strict_json(file.read_text(0, file.size()), file);
  const auto map = json.find("weight_map");
  if (map == json.end() || !map->is_object()) {
    file.fail(
        ErrorKind::format,
        "is JSON, but has no \"weight_map\" as the index of a sharded model does; it starts " +
            quote(file.start().substr(0, 80)));
  }

  TextMap shards;
  for (const auto& [name, shard] : map->items()) {
    if (!shard.is_string()) file.damaged("tensor " + quote(name) + " needs the name of a file");
    const auto& path = shard.get_ref<const std::string&>();
    if (!stays_inside(path)) {
      file.damaged("it puts tensor " + quote(name) + " in " + quote(path) +
                   ", which is not a file inside its own folder");
    }
    // One spelling for each file, so that none is read twice.
    shards.emplace(name, std::filesystem::path(path).lexically_normal());
  }
  return shards;
}

std::string shard_index_for(const TextMap& shards, std::uint64_t total_bytes) {
  nlohmann::json json;
  json["metadata"]["total_size"] = total_bytes;
  json["weight_map"] = shards;
  return json.dump(2) + "\n";
}

}  // namespace lt::io
