#include <algorithm>
#include <utility>

#include "passes/passes.h"

namespace lt::passes {

ir::Plan start_collectives_early(ir::Plan plan) {
  if (std::ranges::count(plan.steps, ir::Action::collective, &ir::Step::action) == 0) return plan;
  constexpr int kNobody = -1;
  const auto count = static_cast<int>(plan.steps.size());
  std::vector<int> writer(plan.buffer_bytes.size(), kNobody);
  for (int s = 0; s < count; ++s) {
    for (const ir::Access& access : plan.steps[s].accesses) {
      if (access.written) writer[access.buffer] = s;
    }
  }

  std::vector<int> order;
  std::vector<bool> is_placed(count);
  const auto place = [&](int s) {
    if (s == kNobody || is_placed[s]) return;
    is_placed[s] = true;
    order.push_back(s);
  };
  // Steps that are no kernels keep their order, as they have effects or define sizes. So do checks.
  // Each comes after all that it needs, and nothing else does.
  for (int s = 0; s < count; ++s) {
    const ir::Step& step = plan.steps[s];
    const bool is_pure = step.action == ir::Action::launch || step.action == ir::Action::transfer;
    if (is_pure && step.checks.empty()) continue;
    const std::ptrdiff_t first = std::ssize(order);
    place(s);
    for (std::size_t i = first; i < order.size(); ++i) {
      for (const ir::Access& access : plan.steps[order[i]].accesses) {
        place(writer[access.buffer]);
        if (access.starts_as != ir::kNoBuffer) place(writer[access.starts_as]);
      }
    }
    std::sort(order.begin() + first, order.end());
  }
  for (int s = 0; s < count; ++s) place(s);

  std::vector<ir::Step> steps;
  steps.reserve(count);
  for (const int s : order) steps.push_back(std::move(plan.steps[s]));
  plan.steps = std::move(steps);
  return plan;
}

}  // namespace lt::passes
