#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "device/driver.h"
#include "ir/graph.h"
#include "ir/plan.h"
#include "runtime/settings.h"
#include "runtime/site.h"

namespace lt::runtime {

ir::Plan plan_for(const ir::Graph& graph, const Target& target, const Sites& sites);

/// The first of the plan's fallbacks from each of the user's calls.
std::vector<const ir::Fallback*> fallen_calls(const ir::Plan& plan, const Sites& sites);

/// Counts those of one run.
void count_fallbacks(const ir::Plan& plan, const Sites& sites);

/// For strict mode.
void require_no_fallback(const ir::Plan& plan, const Sites& sites);

/// A plan with its kernels compiled. Immutable, so any number of threads may run it.
class Program {
 public:
  /// What a step of the plan has become.
  struct Step {
    std::shared_ptr<const device::Executable> kernel;
    std::shared_ptr<const ir::Kernel> source;  ///< Moved out of the plan, and shared likewise.
    std::int64_t first_check = 0;  ///< Its data checks are numbered through the whole plan.
    std::vector<std::size_t> size_checks{};  ///< Those that wait for its measure.
  };

  Program(ir::Plan plan, const Target& target, const Sites& sites);

  const ir::Plan& plan() const { return plan_; }
  const std::vector<Step>& steps() const { return steps_; }
  /// Those that wait for nothing.
  const std::vector<std::size_t>& first_size_checks() const { return first_size_checks_; }
  /// From this step on, no kernel checks its data or needs more than scratch memory.
  std::size_t first_infallible_step() const { return first_infallible_step_; }
  /// Of any one step.
  std::size_t most_accesses() const { return most_accesses_; }
  std::size_t most_arguments() const { return most_arguments_; }
  const device::Driver& driver(ir::DeviceId id) const;

  /// The most memory that a run allocates and has in use at once, with each slot at its bound.
  double most_bytes(int threads) const;

 private:
  const device::Driver* cpu_;
  ir::Plan plan_;
  std::vector<Step> steps_;
  std::vector<std::size_t> first_size_checks_;
  std::size_t first_infallible_step_ = 0;
  std::size_t most_accesses_ = 0, most_arguments_ = 0;
};

}  // namespace lt::runtime
