#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "ir/primitives.h"

namespace lt::ir {

/// What the passes must know about a device. The defaults are the CPU's.
struct Abilities {
  bool has(DType type) const { return ((types >> static_cast<unsigned>(type)) & 1U) != 0; }

  std::string name = "cpu";
  std::uint32_t types = ~0U;
  DType index_type = i64;
  int most_buffers = 0;  ///< Of one kernel, or 0 for any number.
  /// Whether a matmul takes an epilogue and widens its operands.
  bool fuses_matmul = true;
  /// Whether a failed check is noticed only later, when other kernels have run on its garbage.
  bool defers_checks = false;
  /// Whether a scatter of a half type rounds after each term, so that it must be given `f32`.
  bool rounds_each_scatter = false;
  /// Why it does not take a primitive, given the types of its result and its last operand, or
  /// nothing if it does. If unset, it takes all.
  std::function<std::string(Op, DType, DType)> objection{};
};

}  // namespace lt::ir
