#pragma once

#include <cstdint>

namespace lt {

/// How much accuracy a compiled function may trade for speed. Each level includes the one before.
/// Lazy code always runs at `full`.
enum class Precision : std::uint8_t {
  /// Arithmetic in the operands' types. An element's error depends only on the terms that it sums.
  full,
  /// Also methods whose error follows the values nearby, such as Winograd's convolution. A sum of
  /// zeros may then be other than 0, and one of positive terms negative.
  relaxed,
};

}  // namespace lt
