#pragma once

// A streaming (SAX) JSON reader. It builds no tree, so values that the visitor ignores take no
// memory.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "io/common/header_budget.h"
#include "io/common/source.h"

namespace lt::io {

/// A scalar, or the start of an object or array, whose members come next.
struct JsonValue {
  /// A count is a whole number from 0 to 2^63 - 1.
  enum class Kind : std::uint8_t { object, array, string, count, null, other };

  /// The key at each level from the root down to this value. In an array the key is empty.
  std::span<const std::string> path;
  Kind kind = Kind::other;
  /// Valid only during the visit.
  std::string_view text{};
  std::int64_t count = 0;
};

using JsonVisitor = std::function<void(const JsonValue&)>;

/// Visits each value in the `length` bytes at `offset`. Throws for bad syntax, for a NUL, and for
/// nesting deeper than any valid header has. Detecting duplicate keys is left to the visitor, which
/// stores the keys that matter anyway.
void visit_json(Source& file, std::uint64_t offset, std::uint64_t length,
                const HeaderBudget& budget, const JsonVisitor& visit);

[[noreturn]] void refuse_repeated_key(const Source& file, std::string_view key);

}  // namespace lt::io
