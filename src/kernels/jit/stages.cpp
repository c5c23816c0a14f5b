#include "kernels/jit/stages.h"

#include <algorithm>

namespace lt::kernels {
namespace {

using Kind = Schedule::Action::Kind;

/// The longest dependency chain in a stage, in cycles. It is about what out-of-order execution can
/// overlap with the next copies.
constexpr int kLongestChain = 32;

int latency_of(const lt_instruction& step) {
  switch (step.opcode) {
    case LT_OP_DIV:
    case LT_OP_SQRT: return 12;
    case LT_OP_MUL:
    case LT_OP_FMA:
    case LT_OP_CAST: return 4;
    case LT_OP_ADD:
    case LT_OP_SUB: return is_floating(ir::type_of(step)) ? 3 : 1;
    case LT_OP_LOAD:
    case LT_OP_STORE:
    case LT_OP_BITCAST: return 0;
    default: return 1;
  }
}

void add_once(std::vector<ir::ValueId>& values, ir::ValueId v) {
  if (std::ranges::count(values, v) == 0) values.push_back(v);
}

}  // namespace

std::vector<Stage> cut_into_stages(const Schedule& schedule, const Schedule::Phase& phase) {
  struct Origin {
    int stage = LT_NONE;
    int ready = 0;  ///< In cycles from the start of that stage.
  };
  std::vector<Origin> origins(schedule.program.instructions.size());
  std::vector<Stage> stages(1);
  for (const auto [kind, v] : phase.actions) {
    std::vector<ir::ValueId> inputs;
    if (kind == Kind::save) inputs.push_back(v);
    if (kind == Kind::compute)
      ir::for_each_input(schedule[v], [&](ir::ValueId input) { inputs.push_back(input); });
    std::erase_if(inputs, [&](ir::ValueId input) { return origins[input].stage == LT_NONE; });
    const int latency = kind == Kind::compute ? latency_of(schedule[v]) : 0;
    int ready = latency;
    for (const ir::ValueId input : inputs) {
      if (origins[input].stage == std::ssize(stages) - 1)
        ready = std::max(ready, origins[input].ready + latency);
    }
    if (ready > kLongestChain) {
      stages.push_back({stages.back().end, stages.back().end, {}, {}});
      ready = latency;
    }
    const int current = static_cast<int>(stages.size()) - 1;
    for (const ir::ValueId input : inputs) {
      if (origins[input].stage == current) continue;
      add_once(stages[origins[input].stage].live_out, input);
      add_once(stages.back().live_in, input);
    }
    if (kind != Kind::save) origins[v] = {current, ready};
    ++stages.back().end;
  }
  return stages;
}

}  // namespace lt::kernels
