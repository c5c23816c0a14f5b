#include <algorithm>
#include <utility>

#include "passes/passes.h"
#include "passes/typical_size.h"

namespace lt::passes {
namespace {

using ir::BufferId;
using ir::kNoBuffer;

/// For each buffer, the parameter of which it is the new value, if that is worth overwriting.
std::vector<BufferId> find_old_values(const ir::Plan& plan) {
  std::vector<BufferId> old_values(plan.buffer_bytes.size(), kNoBuffer);
  for (BufferId old = 0; old < std::ssize(plan.parameters); ++old) {
    const std::optional<int>& output = plan.parameters[old].new_value;
    if (output && typical(plan.buffer_bytes[old]) > ir::kAlwaysSavedBytes &&
        std::ranges::count(plan.outputs, plan.outputs[*output]) == 1)
      old_values[plan.outputs[*output]] = old;
  }
  return old_values;
}

}  // namespace

ir::Plan sink_overwrites(ir::Plan plan) {
  const std::vector<BufferId> old_values = find_old_values(plan);
  std::vector<bool> is_needed_earlier(old_values.size());
  const auto allows_sinking = [&](const ir::Access& access) {
    return !access.written ||
           (access.starts_as == kNoBuffer && !is_needed_earlier[access.buffer] &&
            std::ranges::count(access.may_replace, old_values[access.buffer]) != 0);
  };
  std::vector<ir::Step> staying;  // Both from the last to the first.
  std::vector<ir::Step> sunk;
  for (std::size_t s = plan.steps.size(); s-- > 0;) {
    ir::Step& step = plan.steps[s];
    const bool sinks = !step.kernel->primitive && step.checks.empty() && !step.oversize &&
                       std::ranges::all_of(step.accesses, allows_sinking);
    for (ir::Access& access : step.accesses) {
      if (sinks && access.written) {
        access.may_replace = {old_values[access.buffer]};
        access.replaces_parameter = true;
      }
      if (sinks) continue;
      is_needed_earlier[access.buffer] = true;
      if (access.starts_as != kNoBuffer) is_needed_earlier[access.starts_as] = true;
    }
    (sinks ? sunk : staying).push_back(std::move(step));
  }
  std::ranges::move(staying, std::ranges::move(sunk, plan.steps.rbegin()).out);
  return plan;
}

}  // namespace lt::passes
