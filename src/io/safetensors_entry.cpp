#include "io/safetensors_entry.h"

#include <lt/shape.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>
#include <utility>

#include "io/quote.h"

namespace lt::io {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();

struct FileType {
  std::string_view name;
  std::uint64_t bits;
  std::optional<DType> dtype;
};

constexpr std::array file_types = std::to_array<FileType>({
    {"BOOL", 8, boolean},   {"U8", 8, u8},          {"I8", 8, i8},      {"I16", 16, i16},
    {"I32", 32, i32},       {"I64", 64, i64},       {"F16", 16, f16},   {"BF16", 16, bf16},
    {"F32", 32, f32},       {"F64", 64, f64},       {"U16", 16, {}},    {"U32", 32, {}},
    {"U64", 64, {}},        {"C64", 64, {}},        {"F4", 4, {}},      {"F6_E2M3", 6, {}},
    {"F6_E3M2", 6, {}},     {"F8_E5M2", 8, {}},     {"F8_E4M3", 8, {}}, {"F8_E8M0", 8, {}},
    {"F8_E4M3FNUZ", 8, {}}, {"F8_E5M2FNUZ", 8, {}},
});

/// Nothing unless the field is a list of whole numbers that fit `int64_t`. The test comes first
/// because nlohmann-json would convert -1 and 1.5.
std::optional<std::vector<std::int64_t>> counts(const Json& fields, const char* key) {
  const auto list = fields.find(key);
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= largest;
  };
  if (list == fields.end() || !list->is_array() || !std::ranges::all_of(*list, is_count)) {
    return std::nullopt;
  }
  return list->get<std::vector<std::int64_t>>();
}

void check_bytes(const Entry& entry, std::uint64_t bits, const Source& file) {
  const std::optional<std::uint64_t> needed = byte_count(entry.sizes, bits);
  if (needed == entry.bytes()) return;
  const std::string tensor =
      "tensor " + quote(entry.name) + " is " + entry.type_name + to_string(Shape(entry.sizes));
  if (!needed) file.damaged(tensor + ", whose size in bytes overflows 63 bits");
  file.damaged(tensor + ", which takes " + std::to_string(*needed) +
               " bytes, but its offsets span " + std::to_string(entry.bytes()));
}

}  // namespace

std::string_view safetensors_type(DType dtype) {
  return std::ranges::find(file_types, std::optional(dtype), &FileType::dtype)->name;
}

Entry parse_entry(const std::string& name, const Json& fields, const Source& file) {
  const auto tensor = [&] { return "tensor " + quote(name); };

  const auto type_name = fields.find("dtype");
  if (type_name == fields.end() || !type_name->is_string()) {
    file.damaged(tensor() + " needs a \"dtype\" that is a string");
  }
  auto sizes = counts(fields, "shape");
  if (!sizes) {
    file.damaged(tensor() + " needs a \"shape\" that lists whole numbers from 0 to 2^63 - 1");
  }
  if (std::ssize(*sizes) > max_rank) {
    file.fail(ErrorKind::format, "has " + tensor() + " of rank " + std::to_string(sizes->size()) +
                                     ", over the limit of " + std::to_string(max_rank));
  }
  const auto offsets = counts(fields, "data_offsets");
  if (!offsets || offsets->size() != 2 || offsets->front() > offsets->back()) {
    file.damaged(tensor() + " needs \"data_offsets\" that are [begin, end], 0 <= begin <= end");
  }

  Entry entry{.name = name,
              .type_name = type_name->get<std::string>(),
              .dtype = std::nullopt,
              .sizes = std::move(*sizes),
              .begin = static_cast<std::uint64_t>(offsets->front()),
              .end = static_cast<std::uint64_t>(offsets->back())};
  // A type newer than the table has no size to check, but need not spoil the rest of the file.
  for (const FileType& type : file_types) {
    if (type.name != entry.type_name) continue;
    entry.dtype = type.dtype;
    check_bytes(entry, type.bits, file);
  }
  return entry;
}

}  // namespace lt::io
