#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "device/gpu/codegen/loop_source.h"
#include "device/gpu/kernels/kernel.h"

namespace lt::gpu {

/// Appends a loop's arguments from the status on. Its numbers go into `table` if it wants one.
void append_arguments(Device& device, const LoopSource& source, const lt_launch& launch,
                      Arguments& arguments, Scratch& table);

/// Runs a loop program: as one kernel, or as several stages if work-groups must share a row.
class LoopKernel final : public lt_kernel {
 public:
  explicit LoopKernel(const lt_loop_program& program);

  const Loop& loop() const { return loop_; }
  /// Compiles the kernel that most launches need, so that the first does not wait for it.
  void compile(Device& device) const { stage(device, kWholeLoop); }
  void launch(Device& device, const lt_launch& launch) const override;

 private:
  struct Stage {
    LoopSource source;
    std::shared_ptr<Program> program;
  };

  /// Returns a stage, which is compiled on first use, since few loops ever have a large launch, or
  /// a row that groups must share.
  const Stage& stage(Device& device, int index) const;
  void launch_rows(Device& device, const lt_launch& launch, std::int64_t count) const;
  bool runs_across(const lt_launch& launch) const;
  /// The stages that have work to do when groups share a row.
  std::vector<int> stages_for_parts() const;
  /// Runs `items` work-items for each part of a row. `arguments` are those before the status.
  void run(Device& device, int index, const lt_launch& launch, std::int64_t items,
           std::int64_t parts, Arguments arguments) const;

  Loop loop_;
  bool is_worth_unrolling_;
  mutable std::mutex mutex_;
  mutable std::map<int, Stage> stages_;
};

}  // namespace lt::gpu
