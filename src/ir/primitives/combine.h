#pragma once

#include <lt/driver.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "base/types.h"

namespace lt::ir {

/// How a scatter merges an element into its target.
enum class Combine : std::uint8_t {
  replace = LT_REPLACE,
  add = LT_ADD,
  multiply = LT_MULTIPLY,
  minimum = LT_MINIMUM,
  maximum = LT_MAXIMUM
};

inline std::string_view name_of(Combine combine) {
  constexpr std::array<std::string_view, 5> kNames = {"replace", "add", "multiply", "minimum",
                                                      "maximum"};
  return kNames[static_cast<std::size_t>(combine)];
}

inline bool accumulates(Combine combine) {
  return combine == Combine::add || combine == Combine::multiply;
}

/// Whether a scatter keeps its totals in `f32` while its elements are of a half type.
inline bool accumulates_wider(DType type, Combine combine) {
  return is_half(type) && accumulates(combine);
}

}  // namespace lt::ir
