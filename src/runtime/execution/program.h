#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "device/driver.h"
#include "ir/graph/graph.h"
#include "ir/plan/plan.h"
#include "record/site.h"
#include "runtime/process/settings.h"

namespace lt::runtime {

enum class Purpose : std::uint8_t { evaluation, function };

ir::Plan plan_for(ir::Graph graph, const Target& target, const record::Sites& sites,
                  Purpose purpose = Purpose::evaluation);

/// The first of the plan's fallbacks from each of the user's calls.
std::vector<const ir::Fallback*> fallen_calls(const ir::Plan& plan, const record::Sites& sites);

/// Counts those of one run.
void count_fallbacks(const ir::Plan& plan, const record::Sites& sites);

// For strict mode.
[[noreturn]] void fail_strictly(const record::Site& site, const std::string& reason);
void require_no_fallback(const ir::Plan& plan, const record::Sites& sites);

/// A plan with its kernels compiled. Immutable, so any number of threads may run it.
class Program {
 public:
  /// What a step of the plan has become.
  struct Step {
    std::shared_ptr<const device::Executable> kernel;
    std::int64_t first_check = 0;  ///< Its data checks are numbered through the whole plan.
    std::vector<std::size_t> size_checks{};  ///< Those that wait for the slot that it defines.
    std::vector<Program> bodies{};
  };

  Program(std::shared_ptr<ir::Plan> plan, const Target& target, const record::Sites& sites);
  Program(ir::Plan plan, const Target& target, const record::Sites& sites)
      : Program(std::make_shared<ir::Plan>(std::move(plan)), target, sites) {}

  const ir::Plan& plan() const { return *plan_; }
  const std::vector<Step>& steps() const { return steps_; }
  /// Those that wait for nothing.
  const std::vector<std::size_t>& first_size_checks() const { return first_size_checks_; }
  /// From this step on, no kernel checks its data or needs more than scratch memory.
  std::size_t first_infallible_step() const { return first_infallible_step_; }
  /// Whether a step is a collective, or has one in a body.
  bool communicates() const { return communicates_; }
  /// Of any one step.
  std::size_t most_accesses() const { return most_accesses_; }
  std::size_t most_arguments() const { return most_arguments_; }
  const device::Driver& driver(ir::DeviceId id) const;

  /// The most memory that a run allocates and has in use at once, with each slot at its bound.
  double most_bytes(int threads) const;

 private:
  const device::Driver* cpu_;
  std::shared_ptr<ir::Plan> plan_;
  std::vector<Step> steps_;
  std::vector<std::size_t> first_size_checks_;
  std::size_t first_infallible_step_ = 0;
  bool communicates_ = false;
  std::size_t most_accesses_ = 0, most_arguments_ = 0;
};

}  // namespace lt::runtime
