#pragma once

#include <lt/dtype.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/common/entry.h"
#include "io/common/json_stream.h"
#include "io/common/source.h"

namespace lt::io {

/// Returns the format's name for a type: "F32", "BOOL" and so on.
std::string_view safetensors_type(DType dtype);

/// Builds the `Entry` of one tensor from the stream of JSON values in a header.
class EntryParser {
 public:
  EntryParser(std::string name, const Source& file) : name_(std::move(name)), file_(&file) {}

  /// Takes a value inside the tensor's object.
  void take(const JsonValue& value);
  /// Checks everything that can be checked without looking at other entries. The offsets are still
  /// counted from the end of the header.
  Entry finish() &&;

 private:
  /// A field that should be a list of counts. No more of them are kept than a shape can have.
  struct Counts {
    bool is_seen = false;
    bool is_valid = false;
    std::size_t length = 0;
    std::vector<std::int64_t> first;
  };

  void take_counts(Counts& counts, const JsonValue& value) const;

  std::string name_;
  const Source* file_;
  bool is_type_seen_ = false;
  std::optional<std::string> type_name_;
  Counts sizes_;
  Counts offsets_;
};

}  // namespace lt::io
