#include "io/safetensors_header.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>

#include "io/other_formats.h"
#include "io/quote.h"
#include "io/strict_json.h"

namespace lt::io {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little, "lengths and elements are not swapped");

constexpr std::uint64_t length_bytes = 8;
constexpr std::uint64_t max_header_bytes = 100'000'000;

[[noreturn]] void cut_off(const InputFile& file, const std::string& needed) {
  file.fail(ErrorKind::format, "is cut off, as by an unfinished download: it has " +
                                   std::to_string(file.size()) + " bytes, but " + needed);
}

std::uint64_t read_header_length(InputFile& file) {
  if (file.size() == 0) file.fail(ErrorKind::format, "is empty");
  const std::string start = file.read_text(0, std::min<std::uint64_t>(file.size(), 32));

  // A valid length can begin like another format (640 like a pickle), so the brace decides first.
  if (start.size() <= length_bytes) cut_off(file, "a safetensors file has at least 10");
  if (start[length_bytes] != '{') {
    const std::string_view other = describe_other_format(start);
    file.fail(ErrorKind::format,
              other.empty() ? "is not a safetensors file: no JSON header follows its first 8 bytes"
                            : other);
  }

  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), length_bytes);
  if (length > max_header_bytes) {
    file.fail(ErrorKind::format, "declares a header of " + std::to_string(length) +
                                     " bytes, over the limit of 100 MB");
  }
  if (length > file.size() - length_bytes) {
    cut_off(file, "its header alone needs " + std::to_string(length_bytes + length));
  }
  return length;
}

void check_metadata(const Json& metadata, const InputFile& file) {
  if (metadata.is_null()) return;
  const auto is_string = [](const Json& value) { return value.is_string(); };
  if (!metadata.is_object() || !std::ranges::all_of(metadata, is_string)) {
    file.damaged("its \"__metadata__\" must map strings to strings");
  }
}

/// The entries, in the order of their offsets, must cover the rest of the file exactly.
void check_tiling(const Header& header, const InputFile& file) {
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
  const std::uint64_t needed = header.data_start + covered;
  if (needed > file.size()) cut_off(file, "its tensors need " + std::to_string(needed));
  if (needed < file.size()) {
    file.damaged(std::to_string(file.size() - needed) + " bytes at its end belong to no tensor");
  }
}

}  // namespace

Header read_header(InputFile& file) {
  const std::uint64_t length = read_header_length(file);
  const Json json = parse_strict_json(file.read_text(length_bytes, length), file);

  Header header{.data_start = length_bytes + length, .entries = {}};
  for (const auto& [name, fields] : json.items()) {
    if (name == "__metadata__") {
      check_metadata(fields, file);
    } else {
      header.entries.push_back(parse_entry(name, fields, file));
    }
  }
  std::ranges::sort(header.entries, {}, [](const Entry& entry) {
    return std::tie(entry.begin, entry.end, entry.name);
  });
  check_tiling(header, file);
  return header;
}

}  // namespace lt::io
