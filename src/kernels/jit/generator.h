#pragma once

#include <vector>

#include "kernels/jit/assembler.h"
#include "kernels/jit/registers.h"
#include "kernels/loop/engine.h"
#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// Emits a schedule's loops as one function `void(Frame*)`.
///
/// A loop's body is unrolled, and each repetition is called a *copy*. Inside a loop, values that
/// vary by lane are in registers. All others have a slot in scratch memory, and are broadcast from
/// there once per use, for all copies together. Between the passes over a row they are kept in
/// registers as well, since the next pass waits for them.
class Generator {
 public:
  /// Whether the JIT can compile the schedule. It lacks the C library's functions, integer division
  /// by lane, some accesses whose lanes are not contiguous, and in AVX2 conversions by lane between
  /// reals and `i64`. Code that is not wide takes strided lanes only in AVX2, except for reversed
  /// loads.
  static bool supports(const Schedule& schedule, bool avx512);
  /// Whether the loop needs 64-bit lanes, as it does for `f64` or for `i64` that differs between
  /// lanes. Such *wide* code has half as many lanes, and can gather.
  static bool is_wide(const Schedule& schedule);

  /// Writes the code into `code`.
  Generator(const Schedule& schedule, Traffic traffic, Assembler& code);

  int scratch_bytes() const { return scratch_bytes_; }

 private:
  using Vector = Assembler::Vector;

  // Only registers that the System V convention lets a function change.
  static constexpr Xbyak::Reg64 kFrame{Xbyak::Operand::RDI}, kScratch{Xbyak::Operand::RSI};
  static constexpr Xbyak::Reg64 kStepsLeft{8}, kLane{9}, kSerial{10}, kLanesLeft{11};
  /// The index among the interleaved rows. Loops that interleave rows have no serial axis, so the
  /// two share a register.
  static constexpr Xbyak::Reg64 kRow = kSerial;

  /// The largest unroll factor. Independent copies hide each other's latency, but each needs its
  /// own registers, so `assign_registers` may choose fewer.
  static constexpr int kMostCopies = 4;
  static constexpr int kVectorBytes = 64;
  /// After the assembler's temporaries come three registers for operands that live in memory.
  static constexpr int kLastStagingRegister = Assembler::kTemporaries + 2;

  /// How many vectors of lanes the code being emitted covers. A tail is one, partly active.
  struct Width {
    int copies = 1;
    bool tail = false;
  };

  void lay_out_scratch();
  void set_up();
  void emit_step_invariants();
  void set_up_lane_offsets(ir::ValueId v);
  void advance_step();
  template <class Body>
  void emit_lane_loop(int copies, const Body& body);
  /// Repeats the body for each of `Frame::interleaved_rows` rows, with the scratch memory of that
  /// row.
  template <class Body>
  void emit_row_loop(const Body& body);
  void begin_lanes();
  void emit_in_stages(std::size_t index);
  void emit_phase(std::size_t index, Width width);
  void begin_accumulators(const Schedule::Phase& phase, int copies);
  void finish_accumulators(const Schedule::Phase& phase, int copies);

  // In actions.cpp.
  void emit_action(const Schedule::Action& action, Width width);
  void emit_cache_access(const Schedule::Action& action, Width width);
  void emit_check(ir::ValueId v, Width width);
  /// Records a failed check, whose value is in rax, unless an earlier one has been recorded. Binds
  /// the label `done` after that.
  void report_failure(const lt_instruction& check, Xbyak::Label& done);
  void emit_scalar(ir::ValueId v);
  void emit_vector_op(ir::ValueId v, Width width);
  void emit_row_value(ir::ValueId v);
  void emit_accumulate(ir::ValueId v, Width width);

  // In accesses.cpp.
  void emit_access(ir::ValueId v, Width width);
  void emit_streaming_store(ir::ValueId v, Width width, const Xbyak::Label& done);
  void emit_prefetches(std::size_t phase, Width width);
  void emit_index(ir::ValueId v, Width width);
  void emit_gather(ir::ValueId v, Width width);
  /// Leaves the address of an access's first lane, or the value of an index, in rax.
  void emit_address(ir::ValueId v);
  /// Leaves the address of an unrolled copy in rdx. It needs the result of `emit_address` in rax,
  /// and the distance between lanes in rcx.
  void emit_copy_address(int copy);
  /// Loads one member of the `Cursor` of a value's form. It is scaled to bytes for a load or store,
  /// and unscaled for an index.
  void load_cursor(ir::ValueId v, std::size_t member, const Xbyak::Reg64& into);

  /// An index or a gather that varies by lane keeps a vector of each lane's offset from the first.
  bool has_lane_offsets(ir::ValueId v) const;
  Xbyak::RegExp lane_offsets(ir::ValueId v) const { return slot(v, kMostCopies); }
  DType type_of(ir::ValueId v) const { return ir::type_of((*schedule_)[v]); }

  Xbyak::RegExp slot(ir::ValueId v, int copy = 0) const;
  bool in_register(ir::ValueId v) const {
    return registers_ != nullptr && registers_->group[v] != LT_NONE;
  }
  /// The register that holds a copy of `v`, or else the staging register for operand `position`.
  Vector register_for(ir::ValueId v, int copy, int position, bool narrow = false) const;
  /// As `register_for`, but also loads the value if it lives in memory. Copies must be asked for in
  /// order.
  Vector load_operand(ir::ValueId v, int copy, int position, bool narrow = false);
  std::optional<Vector> load_operand_if_varying(ir::ValueId v, int copy, int position);
  /// Stores a result in its slot, unless it has a register of its own.
  void spill(ir::ValueId v, int copy, const Vector& value);

  const Schedule* schedule_;
  Traffic traffic_;
  Assembler* code_;
  std::vector<LoopRegisters> loops_;  ///< For each phase.
  const LoopRegisters* registers_ = nullptr;
  std::vector<bool> is_hoisted_;  ///< For each value, whether it is computed before the first step.
  /// Between two passes over a row: for each register, the value in its first lane, or LT_NONE.
  std::vector<ir::ValueId> row_values_;
  int row_values_made_ = 0;
  std::vector<int> slots_;     ///< For each value, its offset in scratch memory.
  std::vector<int> pointers_;  ///< For each access or index: where it is in this step. For each
                               ///< reduction: its identity.
  int cache_pointers_ = 0;
  int scratch_bytes_ = Assembler::kOwnBytes;
};

}  // namespace lt::kernels
