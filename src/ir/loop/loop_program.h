#pragma once

#include <lt/driver.h>
#include <lt/dtype.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>
#include "ir/loop/opcodes.h"

namespace lt::ir {

static_assert(static_cast<int>(boolean) == LT_BOOL && static_cast<int>(i64) == LT_I64 &&
              static_cast<int>(f64) == LT_F64);

/// The position of an instruction, which is also the name of its value.
using ValueId = std::int32_t;

constexpr lt_number known(std::int64_t value) { return {value, LT_NONE}; }
constexpr bool is_known(const lt_number& number, std::int64_t value) {
  return number.argument == LT_NONE && number.value == value;
}
inline std::int64_t resolve(const lt_number& number, std::span<const std::int64_t> arguments) {
  return number.argument == LT_NONE ? number.value : arguments[number.argument];
}

constexpr DType type_of(const lt_instruction& instruction) {
  return static_cast<DType>(instruction.type);
}
constexpr bool is_reduction(const lt_instruction& instruction) {
  return group_of(instruction.opcode) == OpcodeGroup::reduction;
}
/// Whether the instruction is there for what it does, not for a value.
constexpr bool has_effect(const lt_instruction& instruction) {
  return instruction.opcode == LT_OP_STORE || instruction.opcode == LT_OP_CHECK;
}

/// Calls `visit` with each operand that is present, and with the predicate.
template <class Instruction, class Visit>
void for_each_input(Instruction& instruction, const Visit& visit) {
  for (auto& operand : instruction.operands) {
    if (operand != LT_NONE) visit(operand);
  }
  if (instruction.predicate != LT_NONE) visit(instruction.predicate);
}

constexpr lt_instruction instruction(lt_opcode opcode, DType type, ValueId a = LT_NONE,
                                     ValueId b = LT_NONE, ValueId c = LT_NONE) {
  return {opcode, static_cast<std::int32_t>(type), {a, b, c}, LT_NONE, LT_NONE, LT_NONE, known(0)};
}

/// The bits of what a reduction gives for an empty row.
std::int64_t identity_bits(const lt_instruction& reduction);

/// Owns the arrays of an `lt_loop_program`, where its meaning is written down.
struct LoopProgram {
  LoopProgram() = default;
  explicit LoopProgram(const lt_loop_program& program);
  /// Valid while this object lives and is not changed.
  lt_loop_program c_form() const;

  int rank() const { return static_cast<int>(extents.size()); }
  int form_count() const { return static_cast<int>(forms.size()) / (rank() + 1); }
  /// A form's stride along an axis, or its offset for `axis == rank()`.
  const lt_number& stride(int form, int axis) const { return forms[(form * (rank() + 1)) + axis]; }
  ValueId size() const { return static_cast<ValueId>(instructions.size()); }

  /// One past the highest buffer and argument that it mentions.
  struct Usage {
    int buffers = 0, arguments = 0;
  };
  Usage usage() const;

  std::vector<lt_number> extents;
  bool has_row = false;
  std::vector<lt_number> forms;
  std::vector<lt_instruction> instructions;
};

/// Appends instructions to a program. Asking twice for the same value gives the same instruction.
class LoopWriter {
 public:
  explicit LoopWriter(std::vector<lt_instruction>& instructions) : instructions_(&instructions) {}

  ValueId add(const lt_instruction& next);
  /// An instruction with the type of its last operand, or a comparison.
  ValueId apply(lt_opcode opcode, ValueId a, ValueId b = LT_NONE, ValueId c = LT_NONE);
  ValueId constant(DType type, lt_number bits);
  /// Any type to any other, in the steps that LT_OP_CAST allows.
  ValueId cast(ValueId value, DType type);
  DType type(ValueId value) const { return type_of((*instructions_)[value]); }

 private:
  struct Before {
    bool operator()(const lt_instruction& a, const lt_instruction& b) const;
  };

  std::vector<lt_instruction>* instructions_;
  std::map<lt_instruction, ValueId, Before> written_;
};

/// Without the instructions that no store or check needs.
LoopProgram without_dead_code(LoopProgram program);

}  // namespace lt::ir
