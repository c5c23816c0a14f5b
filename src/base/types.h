#pragma once

// What the library asks about element types. Every answer comes from the table in lt/dtype.h.

#include <lt/dtype.h>

namespace lt {

using detail::traits_of;
using detail::TypeKind;

/// False for a number that has been cast to `DType` and is none of its enumerators.
constexpr bool is_valid(DType type) { return traits_of(type).digits != 0; }

constexpr bool is_half(DType type) { return is_floating(type) && size_of(type) == 2; }

/// The largest finite value.
constexpr double largest(DType type) { return traits_of(type).highest; }

/// The type that arithmetic on `type` is done in: the narrow types only load, store and convert.
constexpr DType arithmetic_type(DType type) {
  if (size_of(type) >= 4) return type;
  return is_floating(type) ? f32 : i32;
}

/// Whether every value of `from` is also one of `to`.
constexpr bool holds_all(DType to, DType from) {
  const auto& wide = traits_of(to);
  const auto& narrow = traits_of(from);
  return from == boolean || (wide.kind == narrow.kind && wide.digits >= narrow.digits &&
                             wide.lowest <= narrow.lowest && wide.highest >= narrow.highest);
}

}  // namespace lt
