#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "device/opencl/codegen/loop_source.h"
#include "device/opencl/kernels/kernel.h"

namespace lt::opencl {

/// Runs a loop program: as one kernel, or as several stages if work-groups must share a row.
class LoopKernel final : public lt_kernel {
 public:
  LoopKernel(Device& device, const lt_loop_program& program);

  void launch(Device& device, const lt_launch& launch) const override;

 private:
  struct Stage {
    LoopSource source;
    std::shared_ptr<Program> program;
  };

  /// Returns a stage, which is compiled on first use, since few loops ever have a row that groups
  /// must share.
  const Stage& stage(Device& device, int index) const;
  bool runs_across(const lt_launch& launch) const;
  /// The stages that have work to do when groups share a row.
  std::vector<int> stages_for_parts() const;
  /// Runs `items` work-items for each part of a row. `arguments` are those before the status.
  void run(Device& device, int index, const lt_launch& launch, std::int64_t items,
           std::int64_t parts, Arguments arguments) const;

  Loop loop_;
  mutable std::mutex mutex_;
  mutable std::map<int, Stage> stages_;
};

}  // namespace lt::opencl
