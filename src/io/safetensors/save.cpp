#include "io/safetensors/save.h"

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/common/elements.h"
#include "io/common/quote.h"
#include "io/safetensors/entry_parser.h"
#include "io/safetensors/old_model.h"

namespace lt::io {
namespace {

using Item = const NamedTensors::Map::value_type*;

/// Adds to a JSON object or list that is still open.
void append(std::string& json, const std::string& item) {
  if (json.back() != '{' && json.back() != '[') json += ',';
  json += item;
}

std::string header_for(const std::vector<Item>& items, const TextMap& metadata) {
  std::string json = "{";
  if (!metadata.empty()) {
    json += R"("__metadata__":{)";
    for (const auto& [key, value] : metadata) {
      append(json, json_string(key) + ":" + json_string(value));
    }
    json += '}';
  }
  std::uint64_t offset = 0;
  for (const Item item : items) {
    const auto& [name, tensor] = *item;
    append(json, json_string(name) + R"(:{"dtype":)" +
                     json_string(safetensors_type(tensor.dtype())) + R"(,"shape":[)");
    for (const std::int64_t size : tensor.sizes()) append(json, std::to_string(size));
    json += R"(],"data_offsets":[)" + std::to_string(offset);
    offset += bytes_in(tensor);
    append(json, std::to_string(offset) + "]}");
  }
  json += '}';
  return json.append((8 - json.size() % 8) % 8, ' ');
}

}  // namespace

std::uint64_t bytes_in(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }

void write_safetensors(OutputFile& file, const NamedTensors& tensors) {
  // With a padded header and the wide types first, every tensor is aligned for mapping.
  std::vector<Item> items;
  for (const std::size_t width : {8, 4, 2, 1}) {
    for (const auto& item : tensors) {
      if (size_of(item.second.dtype()) == width) items.push_back(&item);
    }
  }

  const std::string header = header_for(items, tensors.metadata());
  const std::uint64_t length = header.size();
  if (length > max_header_bytes) {
    file.context().fail(ErrorKind::bound, "the names and metadata need a header of " +
                                              std::to_string(length) +
                                              " bytes, over the limit of 100 MB");
  }
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(header);
  for (const Item item : items) file.write(elements_of(item->second, file.context().where));
}

void save_single_file(const Destination& destination, const NamedTensors& tensors) {
  OldModel old(destination);
  OutputFile file(destination, destination.path(), old.permissions());
  write_safetensors(file, tensors);
  old.write_journal({});
  file.commit();
  old.remove_index_and_shards();
}

}  // namespace lt::io
