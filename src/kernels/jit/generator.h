#pragma once

#include <vector>

#include "kernels/jit/assembler.h"
#include "kernels/jit/registers.h"
#include "kernels/loop/engine.h"
#include "kernels/loop/schedule.h"

namespace lt::kernels {

/// Emits a schedule's loops as one function `void(Frame*)`.
///
/// Inside a loop, values that vary by lane are in registers. All others have a slot in scratch
/// memory, and are broadcast from there once per use, for all unrolled copies together.
class Generator {
 public:
  static bool supports(const Schedule& schedule, bool avx512);

  /// Writes the code into `code`.
  Generator(const Schedule& schedule, Assembler& code);

  int scratch_bytes() const { return scratch_bytes_; }

 private:
  using Vector = Assembler::Vector;

  /// How many vectors of lanes the code being emitted covers. A tail is one, partly active.
  struct Width {
    int copies = 1;
    bool tail = false;
  };

  void lay_out_scratch();
  void set_up();
  void advance_step();
  template <class Body>
  void over_lanes(int copies, const Body& body);
  void begin_lanes();
  void emit_in_stages(const Schedule::Phase& phase);
  void emit_phase(std::size_t index, Width width);
  void begin_totals(const Schedule::Phase& phase, int copies);
  void finish_totals(const Schedule::Phase& phase, int copies);

  void emit_action(const Schedule::Action& action, Width width);
  void emit_cache_access(const Schedule::Action& action, Width width);
  void emit_access(ir::ValueId v, Width width);
  void emit_scalar(ir::ValueId v);
  void emit_vector_op(ir::ValueId v, Width width);
  void emit_fold(ir::ValueId v, Width width);
  /// Leaves the address of an access's first lane, or the value of an index, in rax.
  void locate(ir::ValueId v);

  Xbyak::RegExp slot(ir::ValueId v, int copy = 0) const;
  bool in_register(ir::ValueId v) const {
    return registers_ != nullptr && registers_->group[v] != LT_NONE;
  }
  /// The register that holds a copy of `v`, or else the staging register for operand `position`.
  Vector place(ir::ValueId v, int copy, int position, bool narrow = false) const;
  /// As `place`, with the value loaded. Copies must be asked for in order.
  Vector fetch(ir::ValueId v, int copy, int position, bool narrow = false);
  /// Stores a result that has no register.
  void put(ir::ValueId v, int copy, const Vector& value);

  const Schedule* schedule_;
  Assembler* code_;
  std::vector<LoopRegisters> loops_;  ///< For each phase.
  const LoopRegisters* registers_ = nullptr;
  std::vector<int> slots_;     ///< For each value, its offset in scratch memory.
  std::vector<int> pointers_;  ///< For each access or index: where it is in this step. For each
                               ///< reduction: its identity.
  int cache_pointers_ = 0;
  int scratch_bytes_ = Assembler::kOwnBytes;
};

}  // namespace lt::kernels
