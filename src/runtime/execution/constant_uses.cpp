#include "runtime/execution/constant_uses.h"

namespace lt::runtime {
namespace {

using Uses = std::vector<std::vector<device::ConstantUse>>;

/// Operand i of the step is parameter i of each body.
void add_uses_in_bodies(const ir::Step& step, Uses& uses) {
  const std::vector<ir::KernelOperand>& operands = step.kernel->operands;
  for (const std::shared_ptr<ir::Plan>& body : step.bodies) {
    const Uses inner = uses_of_parameters(*body);
    for (std::size_t id = 0; id < inner.size(); ++id) {
      const ir::Parameter& parameter = body->parameters[id];
      const std::size_t operand = parameter.copy_of.value_or(id);
      if (operand >= operands.size()) continue;
      const ir::BufferId outer = step.accesses[operands[operand].buffer].buffer;
      if (outer >= std::ssize(uses)) continue;
      if (parameter.constant && (!parameter.copy_of || body->buffer_devices[id] == step.device)) {
        uses[outer].insert(uses[outer].end(), inner[id].begin(), inner[id].end());
      } else {
        uses[outer].emplace_back();
      }
    }
  }
}

}  // namespace

Uses uses_of_parameters(const ir::Plan& plan) {
  Uses uses(plan.parameters.size());
  const auto add = [&](ir::BufferId id, device::ConstantUse use) {
    if (id != ir::kNoBuffer && id < std::ssize(uses)) uses[id].push_back(use);
  };
  for (const ir::BufferId id : plan.outputs) add(id, {});
  for (const ir::Step& step : plan.steps) {
    if (!step.bodies.empty()) {
      add_uses_in_bodies(step, uses);
      // The executor itself reads the flag of a `cond`.
      if (step.action == ir::Action::cond)
        add(step.accesses[step.kernel->operands[0].buffer].buffer, {});
      continue;
    }
    const bool is_plain = step.action == ir::Action::launch && !step.oversize;
    for (int i = 0; i < std::ssize(step.accesses); ++i) {
      add(step.accesses[i].buffer, {is_plain ? step.kernel.get() : nullptr, i});
      add(step.accesses[i].starts_as, {});
    }
  }
  return uses;
}

}  // namespace lt::runtime
