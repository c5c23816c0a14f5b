#include "io/safetensors/entry_parser.h"

#include <lt/shape.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "io/common/quote.h"

namespace lt::io {
namespace {

using Kind = JsonValue::Kind;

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

void check_bytes(const Entry& entry, std::uint64_t bits, const Source& file) {
  const std::optional<std::uint64_t> needed = byte_count(entry.sizes, bits);
  if (needed == entry.bytes()) return;
  const std::string tensor =
      "tensor " + quote(entry.name) + " is " + entry.type_name + to_string(Shape(entry.sizes));
  if (!needed) file.fail_damaged(tensor + ", whose size in bytes overflows 63 bits");
  file.fail_damaged(tensor + ", which takes " + std::to_string(*needed) +
                    " bytes, but its offsets span " + std::to_string(entry.bytes()));
}

}  // namespace

std::string_view safetensors_type(DType dtype) {
  return std::ranges::find(file_types, std::optional(dtype), &FileType::dtype)->name;
}

void EntryParser::take(const JsonValue& value) {
  const std::string& field = value.path[1];
  if (field == "shape") take_counts(sizes_, value);
  if (field == "data_offsets") take_counts(offsets_, value);
  if (field == "dtype" && value.path.size() == 2) {
    if (std::exchange(is_type_seen_, true)) refuse_repeated_key(*file_, field);
    if (value.kind == Kind::string) type_name_ = value.text;
  }
}

void EntryParser::take_counts(Counts& counts, const JsonValue& value) const {
  if (value.path.size() == 2) {
    if (std::exchange(counts.is_seen, true)) refuse_repeated_key(*file_, value.path[1]);
    counts.is_valid = value.kind == Kind::array;
  } else if (value.kind != Kind::count) {
    counts.is_valid = false;
  } else if (std::cmp_less_equal(++counts.length, max_rank)) {
    counts.first.push_back(value.count);
  }
}

Entry EntryParser::finish() && {
  const Source& file = *file_;
  const auto tensor = [&] { return "tensor " + quote(name_); };

  if (!type_name_) file.fail_damaged(tensor() + " needs a \"dtype\" that is a string");
  if (!sizes_.is_valid) {
    file.fail_damaged(tensor() + " needs a \"shape\" that lists whole numbers from 0 to 2^63 - 1");
  }
  if (std::cmp_greater(sizes_.length, max_rank)) {
    file.fail(ErrorKind::format, "has " + tensor() + " of rank " + std::to_string(sizes_.length) +
                                     ", over the limit of " + std::to_string(max_rank));
  }
  if (!offsets_.is_valid || offsets_.length != 2 || offsets_.first[0] > offsets_.first[1]) {
    file.fail_damaged(tensor() +
                      " needs \"data_offsets\" that are [begin, end], 0 <= begin <= end");
  }

  Entry entry{.name = std::move(name_),
              .type_name = std::move(*type_name_),
              .dtype = std::nullopt,
              .sizes = std::move(sizes_.first),
              .begin = static_cast<std::uint64_t>(offsets_.first[0]),
              .end = static_cast<std::uint64_t>(offsets_.first[1])};
  // The size of a type that is not in the table cannot be checked, but the file's other tensors can
  // still be loaded.
  for (const FileType& type : file_types) {
    if (type.name != entry.type_name) continue;
    entry.dtype = type.dtype;
    check_bytes(entry, type.bits, file);
  }
  return entry;
}

}  // namespace lt::io
