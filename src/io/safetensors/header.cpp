#include "io/safetensors/header.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "io/common/format.h"
#include "io/common/json_stream.h"
#include "io/common/quote.h"
#include "io/safetensors/entry_parser.h"

namespace lt::io {
namespace {

using Kind = JsonValue::Kind;

static_assert(std::endian::native == std::endian::little, "lengths and elements are not swapped");

constexpr std::uint64_t length_bytes = 8;

std::uint64_t read_header_length(InputFile& file) {
  const std::string start = file.start();
  if (format_of(start) != Format::safetensors) refuse_format(file, "a safetensors file");
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), length_bytes);
  file.check_header(length_bytes, length);
  return length;
}

/// Builds a `Header` from the stream of JSON values, with an `EntryParser` for each tensor.
class HeaderParser {
 public:
  HeaderParser(const InputFile& file, HeaderBudget& budget) : file_(&file), budget_(&budget) {}

  void take(const JsonValue& value) {
    if (value.path.empty()) {
      if (value.kind != Kind::object) file_->fail_damaged("its header is not a JSON object");
      return;
    }
    if (value.path.size() == 1) finish_entry();
    if (value.path[0] == "__metadata__") {
      take_metadata(value);
    } else if (entry_) {
      entry_->take(value);
    } else {
      entry_.emplace(value.path[0], *file_);
    }
  }

  Header finish() && {
    finish_entry();
    std::ranges::sort(header_.entries, {}, &Entry::name);
    const auto duplicate = std::ranges::adjacent_find(header_.entries, {}, &Entry::name);
    if (duplicate != header_.entries.end()) refuse_repeated_key(*file_, duplicate->name);
    return std::move(header_);
  }

 private:
  void take_metadata(const JsonValue& value) {
    if (value.path.size() == 1) {
      if (std::exchange(has_metadata_, true)) refuse_repeated_key(*file_, value.path[0]);
      if (value.kind == Kind::object || value.kind == Kind::null) return;
    } else if (value.kind == Kind::string) {
      const std::string& key = value.path[1];
      budget_->charge(key, value.text, *file_);
      if (!header_.metadata.emplace(key, value.text).second) refuse_repeated_key(*file_, key);
      return;
    }
    file_->fail_damaged("its \"__metadata__\" must map strings to strings");
  }

  void finish_entry() {
    if (!entry_) return;
    budget_->charge(header_.entries.emplace_back(std::move(*entry_).finish()), *file_);
    entry_.reset();
  }

  const InputFile* file_;
  HeaderBudget* budget_;
  Header header_;
  bool has_metadata_ = false;
  /// The tensor whose object is being read.
  std::optional<EntryParser> entry_;
};

/// The entries, in the order of their offsets, must cover the rest of the file exactly.
void check_contiguous(const Header& header, std::uint64_t data_start, const InputFile& file) {
  std::uint64_t covered = 0;
  std::string_view previous;
  for (const Entry& entry : header.entries) {
    if (entry.begin < covered) {
      file.fail_damaged("tensors " + quote(previous) + " and " + quote(entry.name) + " overlap");
    }
    if (entry.begin > covered) {
      file.fail_damaged("there is a gap of " + std::to_string(entry.begin - covered) +
                        " bytes before tensor " + quote(entry.name));
    }
    covered = entry.end;
    previous = entry.name;
  }
  const std::uint64_t needed = data_start + covered;
  if (needed > file.size()) file.fail_truncated("its tensors need " + std::to_string(needed));
  if (needed < file.size()) {
    file.fail_damaged(std::to_string(file.size() - needed) +
                      " bytes at its end belong to no tensor");
  }
}

}  // namespace

Header read_safetensors_header(InputFile& file, HeaderBudget& budget) {
  const std::uint64_t length = read_header_length(file);
  HeaderParser parser(file, budget);
  visit_json(file, length_bytes, length, budget,
             [&](const JsonValue& value) { parser.take(value); });
  Header header = std::move(parser).finish();

  std::ranges::sort(header.entries, {}, [](const Entry& entry) {
    return std::tie(entry.begin, entry.end, entry.name);
  });
  const std::uint64_t data_start = length_bytes + length;
  check_contiguous(header, data_start, file);
  for (Entry& entry : header.entries) {
    entry.begin += data_start;
    entry.end += data_start;
  }
  return header;
}

}  // namespace lt::io
