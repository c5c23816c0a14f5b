#include "kernels/jit/generator.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "kernels/jit/stages.h"

namespace lt::kernels {
namespace {

using ir::ValueId;
using Kind = Schedule::Action::Kind;
// NOLINTNEXTLINE(google-build-using-namespace): the names of registers.
using namespace Xbyak::util;

// Only registers that the System V convention lets a function change.
constexpr Xbyak::Reg64 kFrame(Xbyak::Operand::RDI);
constexpr Xbyak::Reg64 kScratch(Xbyak::Operand::RSI);
constexpr Xbyak::Reg64 kStepsLeft(8);
constexpr Xbyak::Reg64 kLane(9);
constexpr Xbyak::Reg64 kSerial(10);
constexpr Xbyak::Reg64 kLanesLeft(11);

constexpr int kMostCopies = 4;
constexpr int kVectorBytes = 64;
/// After the assembler's temporaries come three registers for operands that live in memory.
constexpr int kFirstGroupRegister = Assembler::kTemporaries + 3;

DType source_type(const Schedule& schedule, const lt_instruction& step) {
  return ir::type_of(step.operands[0] == LT_NONE ? step : schedule[step.operands[0]]);
}

bool uses_i64(const Schedule& schedule, const lt_instruction& step) {
  return step.type == LT_I64 || source_type(schedule, step) == i64;
}

/// What a step along a form moves its pointer by.
int unit_of(const lt_instruction& step) {
  return step.buffer == LT_NONE ? 1 : static_cast<int>(size_of(ir::type_of(step)));
}

bool is_strided(const Schedule& schedule, const lt_instruction& step) {
  return !ir::is_known(schedule.stride(step.form, schedule.lane_axis), 1);
}

/// Loads one member of a form's cursor, in the units of `unit_of`.
void load_cursor(Assembler& code, const lt_instruction& step, std::size_t member,
                 const Xbyak::Reg64& into) {
  code.mov(into, qword[kFrame + offsetof(Frame, cursors)]);
  code.imul(into, qword[into + ((step.form * sizeof(Cursor)) + member)], unit_of(step));
}

}  // namespace

bool Generator::supports(const Schedule& schedule, bool avx512) {
  const auto varies = [&](ValueId v) { return v != LT_NONE && schedule.by_lane[v]; };
  for (ValueId v = 0; v < schedule.program.size(); ++v) {
    const lt_instruction& step = schedule[v];
    if (step.type == LT_F64 || (varies(v) && step.type == LT_I64) || varies(step.predicate))
      return false;
    if (step.opcode == LT_OP_CHECK) {
      if (varies(v)) return false;
    } else if (step.form != LT_NONE) {
      if (varies(v) && is_strided(schedule, step) &&
          (avx512 || unit_of(step) != 4 || varies(step.operands[0])))
        return false;
    } else if (uses_i64(schedule, step)
                   ? !Assembler::has_i64_op(step)
                   : !Assembler::has_vector_op(step, source_type(schedule, step))) {
      return false;
    }
  }
  return true;
}

Generator::Generator(const Schedule& schedule, Assembler& code)
    : schedule_(&schedule), code_(&code) {
  int common_copies = kMostCopies;
  for (const Schedule::Phase& phase : schedule.phases) {
    loops_.push_back(phase.loops
                         ? assign_registers(schedule, phase,
                                            code.vector_count() - kFirstGroupRegister, kMostCopies)
                         : LoopRegisters{kMostCopies, {}});
    common_copies = std::min(common_copies, loops_.back().copies);
  }
  lay_out_scratch();
  set_up();
  const auto all_phases = [&](Width width) {
    for (std::size_t i = 0; i < schedule.phases.size(); ++i) emit_phase(i, width);
  };
  Xbyak::Label next_step;
  code.mov(kStepsLeft, qword[kFrame + offsetof(Frame, steps)]);
  code.L(next_step);
  if (schedule.columns) begin_lanes();
  schedule.columns ? over_lanes(common_copies, all_phases) : all_phases({});
  advance_step();
  code.dec(kStepsLeft);
  code.jnz(next_step);
  code.vzeroupper();
  code.ret();
}

void Generator::lay_out_scratch() {
  const auto reserve = [&](int bytes) {
    return std::exchange(scratch_bytes_, scratch_bytes_ + bytes);
  };
  const ValueId count = schedule_->program.size();
  const auto is_vector = [&](ValueId v) {
    return schedule_->by_lane[v] || ir::is_reduction((*schedule_)[v]);
  };
  slots_.resize(count);
  pointers_.resize(count);
  for (ValueId v = 0; v < count; ++v) {
    if (!is_vector(v)) slots_[v] = reserve(8);
    if ((*schedule_)[v].form != LT_NONE || ir::is_reduction((*schedule_)[v]))
      pointers_[v] = reserve(8);
  }
  cache_pointers_ = reserve(8 * schedule_->cache_count);
  reserve(-scratch_bytes_ & (kVectorBytes - 1));
  for (ValueId v = 0; v < count; ++v) {
    if (is_vector(v)) slots_[v] = reserve(kMostCopies * kVectorBytes);
  }
}

void Generator::set_up() {
  Assembler& code = *code_;
  code.mov(kScratch, qword[kFrame + offsetof(Frame, scratch)]);
  code.set_up_constants();
  for (ValueId v = 0; v < schedule_->program.size(); ++v) {
    const lt_instruction& step = (*schedule_)[v];
    if (step.opcode == LT_OP_CONSTANT) {
      if (step.immediate.argument == LT_NONE) {
        code.mov(rcx, step.immediate.value);
      } else {
        code.mov(rcx, qword[kFrame + offsetof(Frame, arguments)]);
        code.mov(rcx, qword[rcx + (8 * step.immediate.argument)]);
      }
      code.mov(qword[slot(v)], rcx);
      if (size_of(ir::type_of(step)) >= 4) continue;
      code.load_scalar(ir::type_of(step), slot(v));
      code.mov(qword[slot(v)], rcx);
    } else if (ir::is_reduction(step)) {
      code.mov(rax, ir::identity_bits(step));
      code.mov(qword[kScratch + pointers_[v]], rax);
    } else if (step.form != LT_NONE) {
      load_cursor(code, step, offsetof(Cursor, start), rax);
      if (step.buffer != LT_NONE) {
        code.mov(rcx, qword[kFrame + offsetof(Frame, buffers)]);
        code.add(rax, qword[rcx + (8 * step.buffer)]);
      }
      code.mov(qword[kScratch + pointers_[v]], rax);
    }
  }
  for (int cache = 0; cache < schedule_->cache_count; ++cache) {
    code.imul(rax, qword[kFrame + offsetof(Frame, cache_bytes)], cache);
    code.add(rax, qword[kFrame + offsetof(Frame, caches)]);
    code.mov(qword[kScratch + cache_pointers_ + (8 * cache)], rax);
  }
}

void Generator::advance_step() {
  for (ValueId v = 0; v < schedule_->program.size(); ++v) {
    const lt_instruction& step = (*schedule_)[v];
    if (step.form == LT_NONE || ir::is_known(schedule_->stride(step.form, schedule_->step_axis), 0))
      continue;
    load_cursor(*code_, step, offsetof(Cursor, per_step), rax);
    code_->add(qword[kScratch + pointers_[v]], rax);
  }
}

void Generator::begin_lanes() {
  code_->xor_(kLane, kLane);
  code_->mov(kLanesLeft, qword[kFrame + offsetof(Frame, lanes)]);
}

/// Takes as many of the lanes as it can. Totals get their terms in the same order as without it.
void Generator::emit_in_stages(const Schedule::Phase& phase) {
  Assembler& code = *code_;
  const std::vector<Stage> stages = cut_into_stages(*schedule_, phase);
  const auto is_spilled = [&](const Schedule::Action& action) {
    return !ir::has_effect((*schedule_)[action.value]) && !in_register(action.value);
  };
  if (stages.size() < 2 || code.vector_count() > 16 ||
      std::ranges::any_of(phase.actions, is_spilled))
    return;
  const int copies = registers_->copies;
  const int vector_bytes = code.lanes() * 4;
  const int turns = kMostCopies * kVectorBytes / vector_bytes / copies;
  const int covered = turns * copies * code.lanes();
  Xbyak::Label again;
  Xbyak::Label done;
  code.cmp(kLanesLeft, covered);
  code.jl(done);
  code.L(again);
  for (const Stage& stage : stages) {
    if (stage.begin != 0) code.sub(kLane, covered);
    for (int turn = 0; turn < turns; ++turn) {
      const auto pass = [&](const std::vector<ValueId>& values, bool store) {
        for (const ValueId v : values) {
          for (int copy = 0; copy < copies; ++copy) {
            const Xbyak::Address kept = ptr[slot(v) + (((turn * copies) + copy) * vector_bytes)];
            store ? code.vmovups(kept, place(v, copy, 0)) : code.vmovups(place(v, copy, 0), kept);
          }
        }
      };
      pass(stage.taken, /*store=*/false);
      for (std::size_t i = stage.begin; i < stage.end; ++i) emit_action(phase.actions[i], {copies});
      pass(stage.left, /*store=*/true);
      code.add(kLane, copies * code.lanes());
    }
  }
  code.sub(kLanesLeft, covered);
  code.cmp(kLanesLeft, covered);
  code.jge(again);
  code.L(done);
}

template <class Body>
void Generator::over_lanes(int copies, const Body& body) {
  Assembler& code = *code_;
  for (const Width width : {Width{copies, false}, Width{1, true}}) {
    const int covered = width.copies * code.lanes();
    const int needed = width.tail ? 1 : covered;
    Xbyak::Label again;
    Xbyak::Label done;
    code.cmp(kLanesLeft, needed);
    code.jl(done);
    code.L(again);
    if (width.tail) {
      code.mov(rax, kLanesLeft);
      code.set_tail();
    }
    body(width);
    code.add(kLane, covered);
    code.sub(kLanesLeft, covered);
    code.cmp(kLanesLeft, needed);
    code.jge(again);
    code.L(done);
  }
}

void Generator::emit_phase(std::size_t index, Width width) {
  const Schedule::Phase& phase = schedule_->phases[index];
  const auto body = [&](Width inner) {
    for (const Schedule::Action& action : phase.actions) emit_action(action, inner);
  };
  registers_ = phase.loops ? &loops_[index] : nullptr;
  if (!phase.loops) return body(width);

  const int copies = schedule_->columns ? width.copies : registers_->copies;
  begin_totals(phase, copies);
  if (schedule_->columns) {
    Xbyak::Label again;
    Xbyak::Label test;
    code_->xor_(kSerial, kSerial);
    code_->jmp(test);
    code_->L(again);
    body(width);
    code_->inc(kSerial);
    code_->L(test);
    code_->cmp(kSerial, qword[kFrame + offsetof(Frame, serial)]);
    code_->jl(again);
  } else {
    begin_lanes();
    emit_in_stages(phase);
    over_lanes(copies, body);
  }
  finish_totals(phase, copies);
}

void Generator::begin_totals(const Schedule::Phase& phase, int copies) {
  for (const auto [kind, v] : phase.actions) {
    for (int copy = 0; copy < copies && ir::is_reduction((*schedule_)[v]); ++copy) {
      code_->vbroadcastss(place(v, copy, 0), dword[kScratch + pointers_[v]]);
      if (!in_register(v)) code_->vmovups(ptr[slot(v, copy)], place(v, copy, 0));
    }
  }
}

/// Totals in memory occur only without unrolling.
void Generator::finish_totals(const Schedule::Phase& phase, int copies) {
  for (const auto [kind, v] : phase.actions) {
    const lt_instruction& step = (*schedule_)[v];
    if (!ir::is_reduction(step)) continue;
    if (!in_register(v)) code_->vmovups(place(v, 0, 0), ptr[slot(v)]);
    if (schedule_->columns) {
      for (int copy = 0; copy < copies; ++copy)
        code_->vmovups(ptr[slot(v, copy)], place(v, copy, 0));
      continue;
    }
    for (int gap = 1; gap < copies; gap *= 2) {
      for (int copy = 0; copy + gap < copies; copy += 2 * gap) {
        code_->fold(step, place(v, copy, 0), place(v, copy + gap, 0));
      }
    }
    code_->fold_lanes(step, place(v, 0, 0));
    code_->vmovss(dword[slot(v)], place(v, 0, 0, /*narrow=*/true));
  }
}

void Generator::emit_action(const Schedule::Action& action, Width width) {
  const ValueId v = action.value;
  const lt_instruction& step = (*schedule_)[v];
  if (action.kind != Kind::compute) return emit_cache_access(action, width);
  if (ir::is_reduction(step)) return emit_fold(v, width);
  if (step.form == LT_NONE && step.opcode != LT_OP_CHECK && !uses_i64(*schedule_, step)) {
    return emit_vector_op(v, width);
  }
  const bool by_lane = schedule_->by_lane[v];
  Xbyak::Label inactive;
  if (step.predicate != LT_NONE) {
    if (!by_lane) code_->mov(qword[slot(v)], 0);
    for (int copy = 0; copy < width.copies && by_lane && step.opcode == LT_OP_LOAD; ++copy) {
      const Vector zero = place(v, copy, 0);
      code_->vxorps(zero, zero, zero);
      put(v, copy, zero);
    }
    code_->cmp(dword[slot(step.predicate)], 0);
    code_->je(inactive);
  }
  by_lane ? emit_access(v, width) : emit_scalar(v);
  code_->L(inactive);
}

void Generator::emit_cache_access(const Schedule::Action& action, Width width) {
  const ValueId v = action.value;
  code_->mov(rax, qword[kScratch + cache_pointers_ + (8 * schedule_->cache[v])]);
  for (int copy = 0; copy < width.copies; ++copy) {
    const Xbyak::Address cached = ptr[rax + (kLane * 4) + (copy * code_->lanes() * 4)];
    if (action.kind == Kind::save) {
      code_->vmovups(cached, fetch(v, copy, 0));
    } else {
      code_->vmovups(place(v, copy, 0), cached);
      put(v, copy, place(v, copy, 0));
    }
  }
}

void Generator::locate(ValueId v) {
  const lt_instruction& step = (*schedule_)[v];
  code_->mov(rax, qword[kScratch + pointers_[v]]);
  if (!ir::is_known(schedule_->stride(step.form, schedule_->serial_axis), 0)) {
    load_cursor(*code_, step, offsetof(Cursor, per_serial), rcx);
    code_->imul(rcx, kSerial);
    code_->add(rax, rcx);
  }
  if (step.operands[0] != LT_NONE) {
    code_->mov(rcx, qword[slot(step.operands[0])]);
    code_->lea(rax, ptr[rax + (rcx * unit_of(step))]);
  }
}

void Generator::emit_access(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  locate(v);
  const bool strided = is_strided(*schedule_, step);
  if (strided) {
    load_cursor(*code_, step, offsetof(Cursor, per_lane), rcx);
    code_->mov(rdx, rcx);
    code_->imul(rdx, kLane);
    code_->add(rax, rdx);
  }
  for (int copy = 0; copy < width.copies; ++copy) {
    const Xbyak::RegExp address =
        rax + (kLane * unit_of(step)) + (copy * code_->lanes() * unit_of(step));
    if (step.opcode == LT_OP_STORE) {
      const Vector x = fetch(step.operands[1], copy, 0);
      strided ? code_->store_strided(x, width.tail)
              : code_->store(ir::type_of(step), address, x, width.tail);
    } else {
      const Vector out = place(v, copy, 0);
      strided ? code_->load_strided(out, width.tail)
              : code_->load(ir::type_of(step), out, address, width.tail);
      put(v, copy, out);
    }
  }
}

void Generator::emit_scalar(ValueId v) {
  Assembler& code = *code_;
  const lt_instruction& step = (*schedule_)[v];
  const auto operand = [&](int i) {
    return slot(step.operands[i] == LT_NONE ? v : step.operands[i]);
  };
  if (step.form != LT_NONE) locate(v);
  switch (step.opcode) {
    case LT_OP_CHECK: {
      Xbyak::Label fine;
      const Xbyak::RegExp status = kFrame + offsetof(Frame, status);
      code.cmp(dword[operand(0)], 0);
      code.jne(fine);
      code.cmp(qword[status + offsetof(lt_status, check)], 0);
      code.jge(fine);
      code.mov(qword[status + offsetof(lt_status, check)], step.immediate.value);
      code.mov(rax, qword[operand(1)]);
      code.mov(qword[status + offsetof(lt_status, value)], rax);
      return code.L(fine);
    }
    case LT_OP_STORE:
      code.mov(step.type == LT_I64 ? Xbyak::Reg(rcx) : Xbyak::Reg(ecx), ptr[operand(1)]);
      return code.store_scalar(ir::type_of(step), rax);
    case LT_OP_INDEX: code.mov(rcx, rax); break;
    case LT_OP_LOAD: code.load_scalar(ir::type_of(step), rax); break;
    default: code.i64_op(step, source_type(*schedule_, step), {operand(0), operand(1), operand(2)});
  }
  code.mov(qword[slot(v)], rcx);
}

void Generator::emit_vector_op(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  const bool narrow = !schedule_->by_lane[v];
  for (int copy = 0; copy < (narrow ? 1 : width.copies); ++copy) {
    std::array<Vector, 3> in;
    for (int i = 0; i < 3 && step.operands[i] != LT_NONE; ++i)
      in[i] = fetch(step.operands[i], copy, i, narrow);
    const Vector out = place(v, copy, 0, narrow);
    code_->vector_op(step, source_type(*schedule_, step), out, in);
    put(v, copy, out);
    // A result without a register has taken the place of a broadcast that the next copy needs.
    if (!narrow && !in_register(v) && !schedule_->by_lane[step.operands[0]])
      fetch(step.operands[0], 0, 0);
  }
}

void Generator::emit_fold(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  for (int copy = 0; copy < width.copies; ++copy) {
    Vector x = fetch(step.operands[0], copy, 1);
    if (width.tail && !schedule_->columns) {
      const Vector identity = code_->vector(Assembler::kTemporaries + 2);
      code_->vbroadcastss(identity, dword[kScratch + pointers_[v]]);
      code_->blend_tail(identity, x, identity);
      x = identity;
    }
    const Vector total = place(v, copy, 0);
    if (!in_register(v)) code_->vmovups(total, ptr[slot(v, copy)]);
    code_->fold(step, total, x);
    if (!in_register(v)) code_->vmovups(ptr[slot(v, copy)], total);
  }
}

Xbyak::RegExp Generator::slot(ValueId v, int copy) const {
  return kScratch + slots_[v] + (copy * kVectorBytes);
}

Generator::Vector Generator::place(ValueId v, int copy, int position, bool narrow) const {
  if (!in_register(v)) return code_->vector(Assembler::kTemporaries + position, narrow);
  return code_->vector(kFirstGroupRegister + (registers_->group[v] * registers_->copies) + copy,
                       narrow);
}

Generator::Vector Generator::fetch(ValueId v, int copy, int position, bool narrow) {
  Vector where = place(v, copy, position, narrow);
  if (in_register(v)) return where;
  if (schedule_->by_lane[v]) {
    code_->vmovups(where, ptr[slot(v, copy)]);
  } else if (copy == 0) {
    code_->vbroadcastss(where, dword[slot(v)]);
  }
  return where;
}

void Generator::put(ValueId v, int copy, const Vector& value) {
  if (in_register(v)) return;
  schedule_->by_lane[v] ? code_->vmovups(ptr[slot(v, copy)], value)
                        : code_->vmovss(dword[slot(v)], value);
}

}  // namespace lt::kernels
