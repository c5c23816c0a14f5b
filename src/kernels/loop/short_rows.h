#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/loop/loop_kernel.h"

namespace lt::kernels {

/// Runs a dense loop whose last axis would leave most lanes empty, as over the pixels of an image.
/// Many rows become one, along which a bias or the like is repeated.
class ShortRows {
 public:
  static bool suits(const ir::LoopProgram& program, std::span<const std::int64_t> arguments);

  ShortRows(const ir::LoopProgram& program, EngineChoice choice, const std::string& name);

  lt_status run(const LoopLaunch& launch, int threads) const;

 private:
  ir::LoopProgram program_;
  ir::LoopProgram::Usage usage_;  ///< After those come the repeats, and the number of joined rows.
  std::vector<lt_instruction> repeated_;
  std::unique_ptr<LoopKernel> joined_;
};

}  // namespace lt::kernels
