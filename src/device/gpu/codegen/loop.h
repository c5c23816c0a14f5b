#pragma once

#include <lt/driver.h>

#include <span>
#include <vector>

namespace lt::gpu {

inline bool is_reduction(const lt_instruction& instruction) {
  return instruction.opcode >= LT_OP_REDUCE_SUM && instruction.opcode <= LT_OP_REDUCE_MAX;
}

inline bool is_effect(const lt_instruction& instruction) {
  return instruction.opcode == LT_OP_STORE || instruction.opcode == LT_OP_CHECK;
}

/// Whether it loads from a place that its form alone gives.
inline bool is_direct_load(const lt_instruction& instruction) {
  return instruction.opcode == LT_OP_LOAD && instruction.operands[0] == LT_NONE &&
         instruction.predicate == LT_NONE;
}

/// Returns an instruction's operands and its predicate, where present.
std::vector<int> inputs_of(const lt_instruction& instruction);

/// A loop program, and when each of its instructions runs. There is one pass over the row for each
/// level of reductions, and one more for what is stored along the row.
struct Loop {
  struct Step : lt_instruction {
    bool varies = false;  ///< Whether it differs along the row.
    int level = 0;        ///< How many passes must come before it.
  };

  explicit Loop(const lt_loop_program& program);

  /// The axes other than the row.
  int outer_rank() const { return static_cast<int>(extents.size()) - (has_row ? 1 : 0); }
  /// A stride for each axis, and the offset.
  std::span<const lt_number> form(int index) const {
    return std::span(forms).subspan(index * (extents.size() + 1), extents.size() + 1);
  }
  /// Whether the instruction's form may have a stride along the row.
  bool moves(const lt_instruction& instruction) const;
  /// Marks the instructions that vary along the row, and whose values `work` needs.
  std::vector<bool> needed_by(const std::vector<int>& work) const;
  /// Returns the loads along the row that a reduction needs, and that need no other value.
  std::vector<int> reduced_loads() const;
  /// Returns the reductions, stores and checks of pass `level`, counting from 0.
  std::vector<int> work_of_pass(int level) const;
  /// Returns the stores and checks that happen once for each row.
  std::vector<int> work_per_row() const;

  bool has_row;
  std::vector<lt_number> extents;
  std::vector<lt_number> forms;
  std::vector<Step> steps;
  int levels = 0;
};

}  // namespace lt::gpu
