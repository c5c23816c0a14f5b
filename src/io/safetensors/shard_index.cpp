#include "io/safetensors/shard_index.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "io/common/json_stream.h"
#include "io/common/quote.h"

namespace lt::io {
namespace {

/// Whether a path stays inside the index's folder, judged by its text alone. Symbolic links may
/// point anywhere, because Hugging Face's cache is made of them.
bool stays_inside(std::string_view name) {
  if (name.empty() || name.find('\0') != std::string::npos) return false;
  const std::filesystem::path path = name;
  return path.is_relative() &&
         std::ranges::none_of(path, [](const auto& part) { return part == ".."; });
}

}  // namespace

void visit_shard_index(InputFile& file, const HeaderBudget& budget, const ShardVisitor& visit) {
  if (file.size() > max_header_bytes) {
    file.fail(ErrorKind::format, "is JSON over the limit of 100 MB for an index");
  }
  bool has_map = false;
  bool in_map = false;
  visit_json(file, 0, file.size(), budget, [&](const JsonValue& value) {
    if (value.path.size() == 1) {
      in_map = value.path[0] == "weight_map" && value.kind == JsonValue::Kind::object;
      if (in_map && has_map) refuse_repeated_key(file, value.path[0]);
      has_map |= in_map;
    } else if (in_map) {
      if (value.kind != JsonValue::Kind::string || value.text.size() > PATH_MAX) {
        file.fail_damaged("tensor " + quote(value.path[1]) + " needs the name of a file");
      }
      visit(value.path[1], value.text);
    }
  });
  if (!has_map) {
    file.fail(
        ErrorKind::format,
        "is JSON, but has no \"weight_map\" as the index of a sharded model does; it starts " +
            quote(file.start().substr(0, 80)));
  }
}

TextMap read_shard_index(InputFile& file, HeaderBudget& budget) {
  TextMap shards;
  visit_shard_index(file, budget, [&](const std::string& name, std::string_view path) {
    if (!stays_inside(path)) {
      file.fail_damaged("it puts tensor " + quote(name) + " in " + quote(path) +
                        ", which is not a file inside its own folder");
    }
    budget.charge(name, path, file);
    // Normalise the path, so that no file is read twice under two spellings.
    if (!shards.emplace(name, std::filesystem::path(path).lexically_normal()).second) {
      refuse_repeated_key(file, name);
    }
  });
  return shards;
}

std::string shard_index_for(const TextMap& shards, std::uint64_t total_bytes) {
  nlohmann::json json;
  json["metadata"]["total_size"] = total_bytes;
  json["weight_map"] = shards;
  return json.dump(2) + "\n";
}

}  // namespace lt::io
