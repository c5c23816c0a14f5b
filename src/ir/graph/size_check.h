#pragma once

#include <lt/error.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ir/graph/origin.h"
#include "ir/size/layout.h"
#include "ir/size/size.h"

namespace lt::ir {

/// A condition on sizes that could not be proved when it was recorded.
struct SizeCheck {
  enum class Relation : std::uint8_t {
    equal,
    unequal,
    at_most,
    one_or_equal,
    distinct,  ///< Not about `a` and `b`: no two elements of `layout` lie in one place.
  };

  /// Whether the condition holds for all values of the symbols, for none, or is open.
  std::optional<bool> verdict() const {
    if (relation == Relation::distinct) {
      const std::optional<bool> overlap = overlaps_itself(layout);
      return decide(overlap == false, overlap == true);
    }
    const bool differ =
        (a.is_constant() && b.is_constant()) ? !same(a, b) : provably_lt(a, b) || provably_lt(b, a);
    switch (relation) {
      case Relation::equal: return decide(same(a, b), differ);
      case Relation::unequal: return decide(differ, same(a, b));
      case Relation::at_most: return provably_le(a, b) ? true : decide(false, provably_lt(b, a));
      default: return decide(same(a, b) || same(a, 1), differ && (a.min() > 1 || a.max() < 1));
    }
  }

  /// The sizes that an error should name.
  std::string offenders() const {
    if (!got.empty()) return got;
    if (relation == Relation::distinct)
      return to_string(layout.sizes) + " with strides " + to_string(Shape(layout.strides));
    // Such a limit is part of the expectation's wording.
    if (relation == Relation::at_most && (same(a, 0) || same(a, 1))) return to_string(b);
    return to_string(a) + " and " + to_string(b);
  }

  Relation relation = Relation::equal;
  Dim a;
  Dim b;
  std::string_view expectation;  ///< A literal, such as "the inner sizes must match".
  ErrorKind kind = ErrorKind::shape;
  Origin origin{};
  Layout layout{};
  std::string got{};  ///< If set, what the error says in place of the sizes.

 private:
  static std::optional<bool> decide(bool always, bool never) {
    return always || never ? std::optional(always) : std::nullopt;
  }
};

template <class Self, class Visit>
  requires std::same_as<std::remove_const_t<Self>, SizeCheck>
void for_each_size(Self& check, const Visit& visit) {
  visit(check.a);
  visit(check.b);
  for_each_size(check.layout, visit);
}

/// Whether the two ask the same.
inline bool same(const SizeCheck& x, const SizeCheck& y) {
  return x.relation == y.relation && same(x.a, y.a) && same(x.b, y.b) &&
         same(x.layout.sizes, y.layout.sizes) && same(x.layout.strides, y.layout.strides);
}

}  // namespace lt::ir
