#pragma once

#include <functional>
#include <string>

#include "ir/plan/kernel.h"

namespace lt::ir {

/// What the passes must know about a device. A device says why it does not take something, or
/// gives an empty text if it does.
struct Abilities {
  bool has(DType type) const { return ((types >> static_cast<unsigned>(type)) & 1U) != 0; }

  std::string name = "cpu";
  std::uint32_t types = ~0U;
  DType index_type = i64;
  int most_buffers = 0;  ///< Of one kernel, or 0 for any number.
  /// Whether a failed check is noticed only later, when other kernels have run on its garbage.
  bool defers_checks = false;

  /// Whether there is any point in asking `objection_to_kernel` about a primitive.
  std::function<bool(Op)> has_kernel_for{};
  /// About a large primitive or a composite, as it would be compiled.
  std::function<std::string(const Kernel&)> objection_to_kernel{};
  /// About any other primitive, given the types of its result and its last operand. If this is not
  /// set, the device takes all.
  std::function<std::string(Op, DType, DType)> objection_in_loop{};
};

}  // namespace lt::ir
