#pragma once

#include <lt/precision.h>

#include <string>
#include <vector>

#include "ir/graph/operation.h"
#include "ir/loop/loop_program.h"

namespace lt::ir {

/// An operand of a large primitive, read in place from one of the launch's buffers.
struct KernelOperand {
  int buffer = 0;
  DType dtype = f32;  ///< As stored.
  std::vector<lt_number> sizes;
  std::vector<lt_number> strides;
  lt_number offset = known(0);
  bool is_widened = false;    ///< It is of a half type, and the kernel converts it to `f32`.
  bool is_constant = false;   ///< No buffer that is bound here changes while the kernel lives.
  bool is_parameter = false;  ///< The buffer comes from outside the plan, and so may come again.
};

/// A result of a large primitive, which is row-major.
struct KernelResult {
  int buffer = LT_NONE;  ///< One of several may have none, and is then not computed.
  DType dtype = f32;
  std::vector<lt_number> sizes;
};

/// What a driver compiles and launches. It refers to buffers and run-time numbers by position, so
/// the repeated layers of a model have equal kernels.
struct Kernel {
  Op primitive;  ///< The large one, unless the kernel is just a loop.
  /// The whole of a loop, or the primitive's epilogue. The last axis of that is the result's last
  /// dimension, the others count its rows, and it loads the result from that buffer.
  LoopProgram loop;

  // The rest is for large primitives.
  Attributes attributes;  ///< A symbol in them is the slot with the number of an argument.
  DType dtype = f32;      ///< That of the node.
  /// If the primitive edits its first operand, that is left out: the result begins as it.
  std::vector<KernelOperand> operands;
  std::vector<KernelResult> results;
  std::vector<std::int64_t> argument_bounds;  ///< The most that each of the first arguments can be.
  /// A device is asked about this before the loop has been written.
  bool has_epilogue = false;
  Precision precision = Precision::full;

  std::string name;  ///< For `perf`, if that is wanted.
};

/// Kernels are equal if their fingerprints and their attributes are.
std::vector<std::int64_t> fingerprint(const Kernel& kernel);

}  // namespace lt::ir
