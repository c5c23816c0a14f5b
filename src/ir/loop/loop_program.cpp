#include "ir/loop/loop_program.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include "base/types.h"
#include "ir/loop/constant.h"

namespace lt::ir {

std::int64_t identity_bits(const lt_instruction& reduction) {
  const DType type = type_of(reduction);
  if (reduction.opcode == LT_OP_REDUCE_SUM) return 0;
  if (reduction.opcode == LT_OP_REDUCE_PROD) return bits_of(1.0, type);
  const bool lowest = reduction.opcode == LT_OP_REDUCE_MAX;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_floating(type)) return bits_of(lowest ? -kInfinity : kInfinity, type);
  const std::int64_t highest = type == i32 ? std::numeric_limits<std::int32_t>::max()
                                           : std::numeric_limits<std::int64_t>::max();
  return bits_of(lowest ? -highest - 1 : highest, type);
}

LoopProgram::LoopProgram(const lt_loop_program& program)
    : extents(program.extents, program.extents + program.rank),
      has_row(program.has_row != 0),
      forms(program.forms, program.forms + (program.form_count * (program.rank + 1))),
      instructions(program.instructions, program.instructions + program.instruction_count) {}

LoopProgram::Usage LoopProgram::usage() const {
  Usage used;
  const auto note = [&](const lt_number& number) {
    used.arguments = std::max(used.arguments, static_cast<int>(number.argument) + 1);
  };
  std::ranges::for_each(extents, note);
  std::ranges::for_each(forms, note);
  for (const lt_instruction& step : instructions) {
    note(step.immediate);
    used.buffers = std::max(used.buffers, step.buffer + 1);
  }
  return used;
}

lt_loop_program LoopProgram::c_form() const {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the last field is a pointer.
  return {LT_STRUCT_SIZE(lt_loop_program, instructions),
          rank(),
          has_row ? 1 : 0,
          extents.data(),
          form_count(),
          forms.data(),
          size(),
          instructions.data()};
}

bool LoopWriter::Before::operator()(const lt_instruction& a, const lt_instruction& b) const {
  static_assert(std::has_unique_object_representations_v<lt_instruction>);
  return std::memcmp(&a, &b, sizeof a) < 0;
}

ValueId LoopWriter::add(const lt_instruction& next) {
  const auto [entry, fresh] = written_.emplace(next, static_cast<ValueId>(instructions_->size()));
  if (fresh) instructions_->push_back(next);
  return entry->second;
}

ValueId LoopWriter::apply(lt_opcode opcode, ValueId a, ValueId b, ValueId c) {
  const bool compares = group_of(opcode) == OpcodeGroup::comparison;
  return add(instruction(opcode, compares ? boolean : type(c == LT_NONE ? a : c), a, b, c));
}

ValueId LoopWriter::constant(DType type, lt_number bits) {
  lt_instruction next = instruction(LT_OP_CONSTANT, type);
  next.immediate = bits;
  return add(next);
}

ValueId LoopWriter::cast(ValueId value, DType type) {
  if (this->type(value) == type) return value;
  const auto through = [](DType narrow) {
    return narrow == boolean ? boolean : arithmetic_type(narrow);
  };
  for (const DType step : {through(this->type(value)), through(type), type}) {
    if (this->type(value) != step) value = add(instruction(LT_OP_CAST, step, value));
  }
  return value;
}

LoopProgram without_dead_code(LoopProgram program) {
  std::vector<bool> needed(program.instructions.size());
  for (ValueId id = program.size(); id-- > 0;) {
    if (has_effect(program.instructions[id])) needed[id] = true;
    if (!needed[id]) continue;
    for_each_input(program.instructions[id], [&](ValueId input) { needed[input] = true; });
  }
  std::vector<ValueId> moved(program.instructions.size());
  std::vector<lt_instruction> kept;
  for (ValueId id = 0; id < program.size(); ++id) {
    if (!needed[id]) continue;
    moved[id] = static_cast<ValueId>(kept.size());
    for_each_input(kept.emplace_back(program.instructions[id]),
                   [&](ValueId& input) { input = moved[input]; });
  }
  program.instructions = std::move(kept);
  return program;
}

}  // namespace lt::ir
