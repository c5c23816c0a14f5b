#include "io/safetensors_header.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>

#include "io/format.h"
#include "io/quote.h"
#include "io/safetensors_entry.h"
#include "io/strict_json.h"

namespace lt::io {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little, "lengths and elements are not swapped");

constexpr std::uint64_t length_bytes = 8;

std::uint64_t read_header_length(InputFile& file) {
  const std::string start = file.start();
  if (format_of(start) != Format::safetensors) refuse_format(file, "a safetensors file");
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), length_bytes);
  return length;
}

TextMap parse_metadata(const Json& metadata, const InputFile& file) {
  if (metadata.is_null()) return {};
  const auto is_string = [](const Json& value) { return value.is_string(); };
  if (!metadata.is_object() || !std::ranges::all_of(metadata, is_string)) {
    file.damaged("its \"__metadata__\" must map strings to strings");
  }
  return metadata.get<TextMap>();
}

/// The entries, in the order of their offsets, must cover the rest of the file exactly.
void check_tiling(const Header& header, std::uint64_t data_start, const InputFile& file) {
  std::uint64_t covered = 0;
  std::string_view previous;
  for (const Entry& entry : header.entries) {
    if (entry.begin < covered) {
      file.damaged("tensors " + quote(previous) + " and " + quote(entry.name) + " overlap");
    }
    if (entry.begin > covered) {
      file.damaged("there is a gap of " + std::to_string(entry.begin - covered) +
                   " bytes before tensor " + quote(entry.name));
    }
    covered = entry.end;
    previous = entry.name;
  }
  const std::uint64_t needed = data_start + covered;
  if (needed > file.size()) file.cut_off("its tensors need " + std::to_string(needed));
  if (needed < file.size()) {
    file.damaged(std::to_string(file.size() - needed) + " bytes at its end belong to no tensor");
  }
}

}  // namespace

Header read_safetensors_header(InputFile& file) {
  const std::uint64_t length = read_header_length(file);
  const Json json = parse_strict_json(file.read_header(length_bytes, length), file);
  if (!json.is_object()) file.damaged("its header is not a JSON object");

  Header header;
  for (const auto& [name, fields] : json.items()) {
    if (name == "__metadata__") {
      header.metadata = parse_metadata(fields, file);
    } else {
      header.entries.push_back(parse_entry(name, fields, file));
    }
  }
  std::ranges::sort(header.entries, {}, [](const Entry& entry) {
    return std::tie(entry.begin, entry.end, entry.name);
  });
  const std::uint64_t data_start = length_bytes + length;
  check_tiling(header, data_start, file);
  for (Entry& entry : header.entries) {
    entry.begin += data_start;
    entry.end += data_start;
  }
  return header;
}

}  // namespace lt::io
