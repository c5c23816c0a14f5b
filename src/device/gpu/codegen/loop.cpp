#include "device/gpu/codegen/loop.h"

#include <algorithm>

namespace lt::gpu {

std::vector<int> inputs_of(const lt_instruction& instruction) {
  std::vector<int> inputs(std::begin(instruction.operands), std::end(instruction.operands));
  inputs.push_back(instruction.predicate);
  std::erase(inputs, LT_NONE);
  return inputs;
}

Loop::Loop(const lt_loop_program& program)
    : has_row(program.has_row != 0),
      extents(program.extents, program.extents + program.rank),
      forms(program.forms, program.forms + (program.form_count * (program.rank + 1))) {
  for (const lt_instruction& next : std::span(program.instructions, program.instruction_count)) {
    Step step{next, moves(next)};
    for (const int input : inputs_of(step)) {
      step.varies = step.varies || steps[input].varies;
      step.level = std::max(step.level, steps[input].level);
    }
    if (is_reduction(step)) {
      step.varies = false;
      levels = std::max(levels, ++step.level);
    }
    steps.push_back(step);
  }
}

bool Loop::moves(const lt_instruction& instruction) const {
  if (!has_row || instruction.form == LT_NONE) return false;
  const lt_number stride = form(instruction.form)[outer_rank()];
  return stride.argument != LT_NONE || stride.value != 0;
}

std::vector<bool> Loop::needed_by(const std::vector<int>& work) const {
  std::vector<bool> needed(steps.size());
  for (auto id = std::ssize(needed); id-- > 0;) {
    if (!needed[id] && !std::ranges::binary_search(work, id)) continue;
    for (const int input : inputs_of(steps[id])) needed[input] = steps[input].varies;
  }
  return needed;
}

std::vector<int> Loop::reduced_loads() const {
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(steps); ++id) {
    if (is_reduction(steps[id])) ids.push_back(id);
  }
  const std::vector<bool> needed = needed_by(ids);
  ids.clear();
  for (int id = 0; id < std::ssize(steps); ++id) {
    if (needed[id] && is_direct_load(steps[id])) ids.push_back(id);
  }
  return ids;
}

std::vector<int> Loop::work_of_pass(int level) const {
  std::vector<int> work;
  for (int id = 0; id < std::ssize(steps); ++id) {
    const Step& step = steps[id];
    // A store may overwrite an input, so it waits for the last pass.
    const int due = step.opcode == LT_OP_STORE ? levels : step.level;
    if (is_reduction(step) ? due == level + 1 : is_effect(step) && step.varies && due == level)
      work.push_back(id);
  }
  return work;
}

std::vector<int> Loop::work_per_row() const {
  std::vector<int> work;
  for (int id = 0; id < std::ssize(steps); ++id) {
    if (is_effect(steps[id]) && !steps[id].varies) work.push_back(id);
  }
  return work;
}

}  // namespace lt::gpu
