#pragma once

#include <lt/error.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/size.h"

namespace lt::ir {

/// A condition on sizes that could not be proved when it was recorded.
struct SizeCheck {
  enum class Relation : std::uint8_t { equal, unequal, at_most, one_or_equal };

  /// Whether the condition holds for all values of the symbols, for none, or is open.
  std::optional<bool> verdict() const {
    const bool differ =
        (a.is_constant() && b.is_constant()) ? !same(a, b) : provably_lt(a, b) || provably_lt(b, a);
    switch (relation) {
      case Relation::equal: return decide(same(a, b), differ);
      case Relation::unequal: return decide(differ, same(a, b));
      case Relation::at_most: return provably_le(a, b) ? true : decide(false, provably_lt(b, a));
      default: return decide(same(a, b) || same(a, 1), differ && (a.min() > 1 || a.max() < 1));
    }
  }

  Relation relation = Relation::equal;
  Dim a;
  Dim b;
  std::string_view expectation;  ///< A literal, such as "the inner sizes must match".
  ErrorKind kind = ErrorKind::shape;
  int origin = 0;  ///< As for a node.

 private:
  static std::optional<bool> decide(bool always, bool never) {
    return always || never ? std::optional(always) : std::nullopt;
  }
};

}  // namespace lt::ir
