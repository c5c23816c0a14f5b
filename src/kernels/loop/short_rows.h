#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/loop/loop_kernel.h"

namespace lt::kernels {

/// Runs a dense loop whose last axis is too short to fill a vector, such as the channels of an
/// image's pixels. It joins many rows into one long row. An operand that is the same for all rows,
/// such as a bias, is repeated to that length first.
class ShortRows {
 public:
  static bool suits(const ir::LoopProgram& program, std::span<const std::int64_t> arguments);

  ShortRows(const ir::LoopProgram& program, EngineChoice choice, const std::string& name);

  lt_status run(const LoopLaunch& launch, int threads) const;

 private:
  ir::LoopProgram program_;
  ir::LoopProgram::Usage usage_;  ///< The repeated operands and the joined rows' count come after.
  std::vector<lt_instruction> repeated_;
  std::unique_ptr<LoopKernel> joined_;
};

}  // namespace lt::kernels
