#include "kernels/loop/schedule.h"

#include <algorithm>
#include <utility>

namespace lt::kernels {
namespace {

using ir::ValueId;
using Action = Schedule::Action;

/// Divides a program's instructions into phases, and decides which values are cached between passes
/// over the row and which are computed again.
class PhaseBuilder {
 public:
  explicit PhaseBuilder(Schedule& schedule)
      : schedule_(&schedule),
        in_loop_(varies_along(schedule.program,
                              schedule.columns ? schedule.serial_axis : schedule.lane_axis)),
        pass_(passes_before(schedule.program)),
        first_phase_(in_loop_.size(), LT_NONE) {}

  void run() {
    const int last = std::ranges::max(pass_);
    for (int pass = 0; pass <= last; ++pass) {
      add_straight([&](ValueId v) {
        return pass_[v] == pass && !is(v, LT_OP_STORE) && !ir::is_reduction((*schedule_)[v]);
      });
      add_loop([&](ValueId v) {
        if (ir::is_reduction((*schedule_)[v])) return pass_[v] == pass + 1;
        // Stores wait for the last pass, since they may overwrite what an earlier one loads.
        return in_loop_[v] &&
               (is(v, LT_OP_STORE) ? pass == last : is(v, LT_OP_CHECK) && pass_[v] == pass);
      });
    }
    add_straight([&](ValueId v) { return is(v, LT_OP_STORE); });
    std::erase_if(schedule_->phases,
                  [](const Schedule::Phase& phase) { return phase.actions.empty(); });
  }

 private:
  bool is(ValueId value, lt_opcode opcode) const { return (*schedule_)[value].opcode == opcode; }

  template <class Wanted>
  void add_straight(const Wanted& wanted) {
    Schedule::Phase& phase = schedule_->phases.emplace_back();
    for (ValueId v = 0; v < schedule_->program.size(); ++v) {
      if (!in_loop_[v] && !is(v, LT_OP_CONSTANT) && wanted(v)) {
        phase.actions.push_back({Action::Kind::compute, v});
      }
    }
  }

  /// Whether an earlier loop has the value, and loading it again would be no cheaper.
  bool worth_restoring(ValueId v) const {
    const lt_instruction& step = (*schedule_)[v];
    const bool plain_load = step.opcode == LT_OP_LOAD && step.operands[0] == LT_NONE &&
                            ir::is_known(schedule_->stride(step.form, schedule_->lane_axis), 1);
    return !schedule_->columns && first_phase_[v] != LT_NONE && !plain_load &&
           !is_near_a_cache(step);
  }

  /// Whether the value is one cheap operation away from a cached one. Computing it again then costs
  /// less than storing it.
  bool is_near_a_cache(const lt_instruction& step) const {
    if (ir::group_of(step.opcode) != ir::OpcodeGroup::linear) return false;
    return schedule_->cache[step.operands[0]] != LT_NONE && !in_loop_[step.operands[1]];
  }

  void save(ValueId v) {
    if (schedule_->cache[v] != LT_NONE) return;
    schedule_->cache[v] = schedule_->cache_count++;
    std::vector<Action>& actions = schedule_->phases[first_phase_[v]].actions;
    actions.insert(std::ranges::find(actions, v, &Action::value) + 1, {Action::Kind::save, v});
  }

  template <class IsGoal>
  void add_loop(const IsGoal& is_goal) {
    std::vector<bool> needed(in_loop_.size());
    std::vector<Action> actions;
    for (ValueId v = schedule_->program.size(); v-- > 0;) {
      if (!needed[v] && !is_goal(v)) continue;
      if (worth_restoring(v)) {
        save(v);
        actions.push_back({Action::Kind::restore, v});
        continue;
      }
      actions.push_back({Action::Kind::compute, v});
      if (first_phase_[v] == LT_NONE) first_phase_[v] = static_cast<int>(schedule_->phases.size());
      ir::for_each_input((*schedule_)[v], [&](ValueId input) { needed[input] = in_loop_[input]; });
    }
    std::ranges::reverse(actions);
    schedule_->phases.push_back({true, std::move(actions)});
  }

  Schedule* schedule_;
  std::vector<bool> in_loop_;
  std::vector<int> pass_;
  std::vector<int> first_phase_;
};

}  // namespace

bool runs_across_rows(const ir::LoopProgram& program) {
  const int row = program.rank() - 1;
  if (!program.has_row || row == 0) return false;
  // Where rows overlap, as the windows of a pool do, both ways are contiguous. Rows side by side
  // then need no reduction across lanes, if there are enough to fill a vector.
  const lt_number& rows = program.extents[row - 1];
  const bool has_many_rows = rows.argument != LT_NONE || rows.value >= 8;
  const std::vector<bool> in_row = varies_along(program, row);
  const std::vector<bool> between_rows = varies_along(program, row - 1);
  int votes = 0;
  for (const lt_instruction& step : program.instructions) {
    if (step.buffer == LT_NONE) continue;
    const auto is_unit = [&](int axis) {
      const lt_number& stride = program.stride(step.form, axis);
      return ir::is_known(stride, 1) || ir::is_known(stride, -1);
    };
    const bool along = is_unit(row);
    const bool across = is_unit(row - 1);
    // What all of a row shares, or all rows, suits either way. A lookup moves an access too.
    const auto moves = [&](int axis, const std::vector<bool>& varies) {
      return !ir::is_known(program.stride(step.form, axis), 0) ||
             (step.operands[0] != LT_NONE && varies[step.operands[0]]);
    };
    if (!moves(row, in_row) || !moves(row - 1, between_rows)) continue;
    if (across && (!along || has_many_rows)) {
      ++votes;
    } else if (along) {
      --votes;
    }
  }
  return votes > 0;
}

void swap_axes(ir::LoopProgram& program, int a, int b) {
  std::swap(program.extents[a], program.extents[b]);
  for (int form = 0; form < program.form_count(); ++form) {
    const int first = form * (program.rank() + 1);
    std::swap(program.forms[first + a], program.forms[first + b]);
  }
}

std::vector<bool> varies_along(const ir::LoopProgram& program, int axis) {
  std::vector<bool> varies(program.instructions.size());
  if (axis == LT_NONE) return varies;
  for (ValueId v = 0; v < program.size(); ++v) {
    const lt_instruction& step = program.instructions[v];
    if (ir::is_reduction(step) && axis == program.rank() - 1) continue;
    varies[v] = step.form != LT_NONE && !ir::is_known(program.stride(step.form, axis), 0);
    ir::for_each_input(step, [&](ValueId input) { varies[v] = varies[v] || varies[input]; });
  }
  return varies;
}

std::vector<int> passes_before(const ir::LoopProgram& program) {
  std::vector<int> passes(program.instructions.size());
  for (ValueId v = 0; v < program.size(); ++v) {
    const lt_instruction& step = program.instructions[v];
    ir::for_each_input(step,
                       [&](ValueId input) { passes[v] = std::max(passes[v], passes[input]); });
    if (ir::is_reduction(step)) ++passes[v];
  }
  return passes;
}

Schedule::Schedule(ir::LoopProgram expanded)
    : program(std::move(expanded)),
      columns(runs_across_rows(program)),
      cache(program.instructions.size(), LT_NONE) {
  int axis = program.rank();
  const auto next_axis = [&] { return axis > 0 ? --axis : LT_NONE; };
  if (columns) serial_axis = next_axis();
  lane_axis = next_axis();
  step_axis = next_axis();
  by_lane = varies_along(program, lane_axis);
  for (ValueId v = 0; v < program.size(); ++v) {
    if ((*this)[v].opcode == LT_OP_CONSTANT) constants.push_back(v);
  }
  PhaseBuilder(*this).run();
}

bool Schedule::is_streamed(ValueId access) const {
  const auto moves = [&](int axis) {
    return axis == LT_NONE || !ir::is_known(stride((*this)[access].form, axis), 0);
  };
  return by_lane[access] && moves(columns ? serial_axis : step_axis);
}

std::vector<std::vector<ValueId>> Schedule::last_uses(const Phase& phase) const {
  std::vector<std::vector<ValueId>> ending(phase.actions.size());
  std::vector<bool> used_later(program.instructions.size());
  for (std::size_t i = phase.actions.size(); i-- > 0;) {
    const auto use = [&](ValueId v) {
      if (!used_later[v]) ending[i].push_back(v);
      used_later[v] = true;
    };
    const auto [kind, value] = phase.actions[i];
    if (kind == Action::Kind::save) use(value);
    if (kind == Action::Kind::compute) ir::for_each_input((*this)[value], use);
  }
  return ending;
}

}  // namespace lt::kernels
