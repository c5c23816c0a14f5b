#pragma once

#include <cstdint>
#include <vector>

#include "ir/loop/loop_program.h"

namespace lt::kernels {

/// A loop program in the order that a CPU runs it. Both engines follow the same schedule:
///
///     for each step                       for each step, for each block of lanes
///       for each phase                      for each phase
///         once, or over the lanes             once, or over the row
///
/// On the left, vectors lie along the row, or along the last axis if there is no row. On the right
/// (`columns`), they lie along the last axis before the row, and each lane has a row of its own.
/// That form is for a row that is strided while its neighbours are contiguous, as in a sum over the
/// first dimension.
struct Schedule {
  struct Action {
    enum class Kind : std::uint8_t {
      compute,  ///< For a reduction: accumulate. Its value is ready after the phase.
      save,     ///< Into a row-long cache, for a later phase.
      restore,
    };
    Kind kind;
    ir::ValueId value;
  };

  /// One pass over the row or the lanes if it `loops`, and otherwise the code between two passes.
  struct Phase {
    bool loops = false;
    std::vector<Action> actions;
  };

  explicit Schedule(ir::LoopProgram expanded);

  const lt_instruction& operator[](ir::ValueId value) const { return program.instructions[value]; }
  /// A form's stride along `axis`, which may be LT_NONE.
  lt_number stride(int form, int axis) const {
    return axis == LT_NONE ? ir::known(0) : program.stride(form, axis);
  }
  bool reduces_lanes() const { return program.has_row && !columns; }
  /// Whether a value differs between lanes. False for LT_NONE.
  bool varies(ir::ValueId value) const { return value != LT_NONE && by_lane[value]; }
  /// Whether an access is a load with a stride of -1 along the lanes.
  bool is_reversed(ir::ValueId access) const {
    const lt_instruction& step = (*this)[access];
    return step.opcode == LT_OP_LOAD && ir::is_known(stride(step.form, lane_axis), -1);
  }
  /// Whether an access's lanes are side by side, and active all or none.
  bool is_contiguous(ir::ValueId access) const {
    const lt_instruction& step = (*this)[access];
    return ir::is_known(stride(step.form, lane_axis), 1) && !varies(step.operands[0]) &&
           !varies(step.predicate);
  }
  /// Whether an access touches new elements throughout the loop, unlike a bias, which is read again
  /// for each row.
  bool is_streamed(ir::ValueId access) const;
  /// For each of a phase's actions, the values that no later action of the phase uses.
  std::vector<std::vector<ir::ValueId>> last_uses(const Phase& phase) const;

  ir::LoopProgram program;
  bool columns = false;
  // Each of these axes may be LT_NONE. The engine's caller iterates over the axes before them.
  int step_axis = LT_NONE;
  int lane_axis = LT_NONE;
  int serial_axis = LT_NONE;  ///< The row, with `columns`.

  std::vector<bool> by_lane;  ///< For each value, whether it differs between lanes.
  std::vector<int> cache;     ///< For each value, its row cache, or LT_NONE.
  int cache_count = 0;
  std::vector<ir::ValueId> constants;  ///< Not part of any phase.
  std::vector<Phase> phases;
};

/// Whether more of the row's accesses are contiguous across rows than along them.
bool runs_across_rows(const ir::LoopProgram& program);

void swap_axes(ir::LoopProgram& program, int a, int b);

/// For each value, whether it differs along `axis`.
std::vector<bool> varies_along(const ir::LoopProgram& program, int axis);

/// For each value, how many passes over the row must be finished before it is known.
std::vector<int> passes_before(const ir::LoopProgram& program);

}  // namespace lt::kernels
