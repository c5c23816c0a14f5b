#pragma once

#include <lt/dim.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "ir/graph/origin.h"

namespace lt::ir {

/// What an LT_OP_CHECK, or the failure of a large primitive, stands for.
struct DataCheck {
  enum class Kind : std::uint8_t {
    index,
    divisor,
    weights,
    count,
    singular,
    indefinite,
    uncovered,
    length,
    made_nan,
    given_nan
  };

  Kind kind = Kind::index;
  Dim limit = 0;  ///< The size that an index must stay below.
  Origin origin{};
};

inline std::string_view name_of(DataCheck::Kind kind) {
  constexpr std::array<std::string_view, 10> kNames = {
      "index",      "divisor",   "weights", "count",    "singular",
      "indefinite", "uncovered", "length",  "made_nan", "given_nan"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace lt::ir
