#pragma once

#include <lt/precision.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/loop_program.h"
#include "ir/primitives.h"

namespace lt::ir {

/// An operand of a large primitive, read in place from one of the launch's buffers.
struct KernelOperand {
  int buffer = 0;
  DType dtype = f32;      ///< As stored; a half type widens on the way in.
  bool constant = false;  ///< The buffer has the same contents on every launch.
  std::vector<lt_number> sizes;
  std::vector<lt_number> strides;
  lt_number offset = known(0);
  bool given = false;  ///< The buffer is one of the plan's parameters, and so may be there again.
};

/// What a driver compiles and launches. It refers to buffers and run-time numbers by position, so
/// the repeated layers of a model have equal kernels.
struct Kernel {
  std::optional<Op> large;  ///< The large primitive, if it is not just a loop.
  /// The whole of a loop. For a `matmul`, the epilogue if it has instructions: its last axis is
  /// the product's columns, the others count its rows, and it loads the product from `result`.
  LoopProgram loop;

  // The rest is for large primitives, and means what it does in their `Operation`.
  DType dtype = f32;
  std::vector<KernelOperand> operands;
  int result =
      0;  ///< A buffer. For a `scatter`, it begins as the first input, which is no operand.
  /// Instead, for a primitive with several: the buffer of each, or LT_NONE if it is not needed.
  std::vector<int> results;
  std::vector<lt_number> result_sizes;
  std::vector<lt_number> strides;
  lt_number value = known(0);
  std::int64_t option = 0;
  Precision precision = Precision::full;

  std::string name;  ///< For `perf`, if that is wanted. It is no part of the fingerprint.
};

/// Equal for equal kernels, and only for them.
std::vector<std::int64_t> fingerprint(const Kernel& kernel);

}  // namespace lt::ir
