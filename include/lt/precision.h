#pragma once

#include <cstdint>

namespace lt {

/// How much accuracy a compiled function may trade for speed. Each level includes the one before.
/// Lazy code always runs at `full`.
enum class Precision : std::uint8_t {
  /// Arithmetic in the operands' types. An element's error depends only on the terms that it sums.
  full,
  /// Also methods whose error follows the values nearby, such as Winograd's convolution. A sum of
  /// zeros may then be other than 0, and one of positive terms negative. A GPU may use TF32.
  relaxed,
  /// Products may also round their operands to `bf16`, and sum in `f32`.
  bf16,
  /// Products with frozen or quantised weights may also round both operands to eight bits, with a
  /// scale for each 32 elements of a row.
  int8,
};

}  // namespace lt
