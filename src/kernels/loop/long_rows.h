#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/loop/loop_kernel.h"

namespace lt::kernels {

/// Runs a program with very long rows as a two-level reduction. Each pass over the row becomes a
/// kernel that reduces blocks of it, and one that reduces the blocks' results. That keeps sums
/// accurate and lets threads share one row. The blocks have a fixed size, so the number of threads
/// does not change the bits.
class LongRows {
 public:
  LongRows(const ir::LoopProgram& program, EngineChoice choice, const std::string& name);

  lt_status run(const LoopLaunch& launch, std::int64_t block, int threads) const;

 private:
  /// Reduction r has two extra buffers: `2r` for a block's results, and `2r + 1` for its totals.
  struct Reduction {
    ir::ValueId value;
    int pass;
    std::unique_ptr<LoopKernel> combine;
  };

  ir::LoopProgram with_totals(int finished_passes) const;

  ir::LoopProgram program_;
  int first_buffer_;    ///< The extra ones follow the program's own.
  int first_argument_;  ///< Likewise: the strides of a dense buffer over the outer axes.
  int dense_form_;
  std::vector<Reduction> reductions_;
  std::vector<std::unique_ptr<LoopKernel>> passes_;
  std::vector<std::unique_ptr<LoopKernel>> effects_;
};

}  // namespace lt::kernels
