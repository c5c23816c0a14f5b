#include "kernels/jit/registers.h"

#include <algorithm>

namespace lt::kernels {

LoopRegisters assign_registers(const Schedule& schedule, const Schedule::Phase& phase,
                               int available, int most_copies) {
  LoopRegisters result{1, std::vector<int>(schedule.program.instructions.size(), LT_NONE)};
  std::vector<int> free;
  int used = 0;
  const auto assign = [&](ir::ValueId v) {
    if (free.empty() && used < available) free.push_back(used++);
    if (free.empty()) return;
    result.group[v] = free.back();
    free.pop_back();
  };
  for (const Schedule::Action& action : phase.actions) {
    if (ir::is_reduction(schedule[action.value])) assign(action.value);
  }
  const auto last_uses = schedule.last_uses(phase);
  for (std::size_t i = 0; i < phase.actions.size(); ++i) {
    for (const ir::ValueId done : last_uses[i]) {
      if (result.group[done] != LT_NONE) free.push_back(result.group[done]);
    }
    const auto [kind, v] = phase.actions[i];
    if (kind != Schedule::Action::Kind::save && schedule.by_lane[v] &&
        !ir::has_effect(schedule[v]) && !ir::is_reduction(schedule[v])) {
      assign(v);
    }
  }
  result.copies = std::clamp(available / std::max(used, 1), 1, most_copies);
  return result;
}

}  // namespace lt::kernels
