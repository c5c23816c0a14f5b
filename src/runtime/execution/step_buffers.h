#pragma once

#include <optional>
#include <vector>

#include "device/cpu/cpu_driver.h"
#include "runtime/execution/execute.h"

namespace lt::runtime {

/// Gives each step of a run the buffers that it writes. Where those are the caller's, it has the
/// old elements saved first, or else passes the *point of no return*: the remaining steps then run
/// whatever happens.
class StepBuffers {
 public:
  StepBuffers(const Program& program, Run& run)
      : program_(&program), plan_(&program.plan()), run_(&run), unclaimed_(plan_->overwritten) {}

  void prepare(std::size_t s);
  /// Past the point of no return, tells the transaction that a kernel may have stored something.
  void note_overwritten();

 private:
  std::int64_t bytes(ir::BufferId id) const {
    return ir::evaluate(plan_->buffer_bytes[id], run_->slots);
  }
  /// Null unless the caller has given room for all of it.
  Destination* destination_for(ir::BufferId id) const;
  /// Whether nothing can fail once step `s` has its buffers, but for a device's fault.
  bool is_final(std::size_t s);
  /// Whether to change so many of the caller's bytes in step `s` without saving them first.
  bool may_skip_saving(std::size_t s, std::int64_t changed);
  /// Takes a parameter's buffer for overwriting, or else a copy of it.
  void claim(ir::BufferId id);
  /// Readies a parameter that the step overwrites. Returns whether it has left the old elements
  /// unsaved, so that the run must pass the point of no return.
  bool prepare_overwrite(std::size_t s, const ir::Footprint& footprint);
  /// Does all that is left which could fail.
  void pass_point_of_no_return();

  const Program* program_;
  const ir::Plan* plan_;
  Run* run_;
  std::vector<ir::BufferId> unclaimed_;
  std::optional<std::size_t> last_allocating_step_;
  std::optional<device::RunScope> finishing_;  ///< Set past the point of no return.
};

}  // namespace lt::runtime
