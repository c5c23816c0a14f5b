// What the generator emits for one action of a schedule, and which actions it has code for.

#include <algorithm>
#include <cstddef>

#include "kernels/jit/generator.h"

namespace lt::kernels {
namespace {

using ir::ValueId;
using Kind = Schedule::Action::Kind;
// NOLINTNEXTLINE(google-build-using-namespace): the names of registers.
using namespace Xbyak::util;

DType source_type(const Schedule& schedule, const lt_instruction& step) {
  return ir::type_of(step.operands[0] == LT_NONE ? step : schedule[step.operands[0]]);
}

/// Whether a value is `i64` arithmetic that is the same in all lanes, and so needs no vector.
bool in_general_registers(const Schedule& schedule, ValueId v) {
  const lt_instruction& step = schedule[v];
  return !schedule.by_lane[v] && Assembler::has_i64_op(step) &&
         (step.type == LT_I64 || source_type(schedule, step) == i64);
}

}  // namespace

bool Generator::is_wide(const Schedule& schedule) {
  for (ValueId v = 0; v < schedule.program.size(); ++v) {
    const lt_instruction& step = schedule[v];
    const bool in_lanes = schedule.by_lane[v] || ir::is_reduction(step);
    if (in_lanes && (size_of(ir::type_of(step)) == 8 || step.opcode == LT_OP_CHECK)) return true;
    if (schedule.varies(step.predicate)) return true;
  }
  return false;
}

bool Generator::supports(const Schedule& schedule, bool avx512) {
  const bool wide = is_wide(schedule);
  const auto has_code = [&](ValueId v) {
    const lt_instruction& step = schedule[v];
    if (step.buffer == LT_NONE) {
      return in_general_registers(schedule, v) ||
             Assembler::has_vector_op(step, source_type(schedule, step), avx512);
    }
    if (!schedule.varies(v) || schedule.is_contiguous(v)) return true;
    const std::size_t bytes = size_of(ir::type_of(step));
    return wide ? step.opcode == LT_OP_LOAD && bytes >= 4
                : bytes == 4 && (!avx512 || schedule.is_reversed(v));
  };
  for (ValueId v = 0; v < schedule.program.size(); ++v) {
    if (!has_code(v)) return false;
  }
  return true;
}

bool Generator::has_lane_offsets(ValueId v) const {
  const lt_instruction& step = (*schedule_)[v];
  return code_->is_wide() && schedule_->varies(v) && step.form != LT_NONE &&
         (step.opcode == LT_OP_INDEX || !schedule_->is_contiguous(v));
}

void Generator::emit_action(const Schedule::Action& action, Width width) {
  const ValueId v = action.value;
  const lt_instruction& step = (*schedule_)[v];
  if (action.kind != Kind::compute) return emit_cache_access(action, width);
  if (ir::is_reduction(step)) return emit_accumulate(v, width);
  if (step.form == LT_NONE && step.opcode != LT_OP_CHECK && !in_general_registers(*schedule_, v))
    return emit_vector_op(v, width);
  const bool by_lane = schedule_->by_lane[v];
  if (by_lane && step.opcode == LT_OP_INDEX) return emit_index(v, width);
  const bool skips = step.predicate != LT_NONE && !schedule_->varies(step.predicate);
  Xbyak::Label inactive;
  if (skips) {
    code_->cmp(dword[slot(step.predicate)], 0);
    code_->je(inactive);
  }
  if (!by_lane) {
    emit_scalar(v);
  } else if (step.opcode == LT_OP_CHECK) {
    emit_check(v, width);
  } else {
    has_lane_offsets(v) ? emit_gather(v, width) : emit_access(v, width);
  }
  if (!skips) return;
  // An inactive instruction gives zero. The result cannot be cleared before the branch, because it
  // may share its register with a gather's positions.
  Xbyak::Label done;
  code_->jmp(done);
  code_->L(inactive);
  if (!by_lane) code_->mov(qword[slot(v)], 0);
  for (int copy = 0; copy < width.copies && by_lane && step.opcode == LT_OP_LOAD; ++copy) {
    const Vector zero = register_for(v, copy, 0);
    code_->vxorps(zero, zero, zero);
    spill(v, copy, zero);
  }
  code_->L(done);
}

void Generator::emit_cache_access(const Schedule::Action& action, Width width) {
  const ValueId v = action.value;
  code_->mov(rax, qword[kScratch + cache_pointers_ + (8 * schedule_->cache[v])]);
  const int bytes = Assembler::lane_bytes(type_of(v));
  for (int copy = 0; copy < width.copies; ++copy) {
    const Xbyak::Address cached = ptr[rax + (kLane * bytes) + (copy * code_->lanes() * bytes)];
    if (action.kind == Kind::save) {
      code_->vmovups(cached, load_operand(v, copy, 0));
    } else {
      code_->vmovups(register_for(v, copy, 0), cached);
      spill(v, copy, register_for(v, copy, 0));
    }
  }
}

void Generator::emit_check(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  for (int copy = 0; copy < width.copies; ++copy) {
    const Vector holds = load_operand(step.operands[0], copy, 0);
    const Vector value = load_operand(step.operands[1], copy, 1);
    Xbyak::Label fine;
    code_->find_failure(holds, value, load_operand_if_varying(step.predicate, copy, 2), width.tail,
                        fine);
    report_failure(step, fine);
  }
}

void Generator::report_failure(const lt_instruction& check, Xbyak::Label& done) {
  const Xbyak::RegExp status = kFrame + offsetof(Frame, status);
  code_->cmp(qword[status + offsetof(lt_status, check)], 0);
  code_->jge(done);
  code_->mov(qword[status + offsetof(lt_status, check)], check.immediate.value);
  code_->mov(qword[status + offsetof(lt_status, value)], rax);
  code_->L(done);
}

void Generator::emit_scalar(ValueId v) {
  Assembler& code = *code_;
  const lt_instruction& step = (*schedule_)[v];
  const auto operand = [&](int i) {
    return slot(step.operands[i] == LT_NONE ? v : step.operands[i]);
  };
  if (step.form != LT_NONE) emit_address(v);
  switch (step.opcode) {
    case LT_OP_CHECK: {
      Xbyak::Label fine;
      code.cmp(dword[operand(0)], 0);
      code.jne(fine);
      code.mov(rax, qword[operand(1)]);
      return report_failure(step, fine);
    }
    case LT_OP_STORE:
      code.mov(size_of(type_of(v)) == 8 ? Xbyak::Reg(rcx) : Xbyak::Reg(ecx), ptr[operand(1)]);
      return code.store_scalar(ir::type_of(step), rax);
    case LT_OP_INDEX: code.mov(rcx, rax); break;
    case LT_OP_LOAD: code.load_scalar(ir::type_of(step), rax); break;
    default: code.i64_op(step, source_type(*schedule_, step), {operand(0), operand(1), operand(2)});
  }
  code.mov(qword[slot(v)], rcx);
}

void Generator::emit_vector_op(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  if (registers_ == nullptr && schedule_->reduces_lanes()) return emit_row_value(v);
  const bool narrow = !schedule_->by_lane[v];
  for (int copy = 0; copy < (narrow ? 1 : width.copies); ++copy) {
    std::array<Vector, 3> in;
    for (int i = 0; i < 3 && step.operands[i] != LT_NONE; ++i)
      in[i] = load_operand(step.operands[i], copy, i, narrow);
    const Vector out = register_for(v, copy, 0, narrow);
    code_->vector_op(step, source_type(*schedule_, step), out, in);
    spill(v, copy, out);
    // A spilled result has overwritten the broadcast operand in the staging register, so reload
    // that for the next copy.
    if (!narrow && !in_register(v) && !schedule_->by_lane[step.operands[0]])
      load_operand(step.operands[0], 0, 0);
  }
}

void Generator::emit_row_value(ValueId v) {
  const lt_instruction& step = (*schedule_)[v];
  std::array<Vector, 3> in;
  for (int i = 0; i < 3 && step.operands[i] != LT_NONE; ++i) {
    const auto held = std::ranges::find(row_values_, step.operands[i]);
    in[i] = held != row_values_.end() ? Vector(static_cast<int>(held - row_values_.begin()))
                                      : load_operand(step.operands[i], 0, i, /*narrow=*/true);
  }
  // Registers are reused round-robin from the highest down, as the accumulators are in the lowest.
  const int count = code_->vector_count() - (kLastStagingRegister + 1);
  const Vector out(code_->vector_count() - 1 - (row_values_made_++ % count));
  code_->vector_op(step, source_type(*schedule_, step), out, in);
  spill(v, 0, out);
  row_values_[out.getIdx()] = v;
}

void Generator::emit_accumulate(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  for (int copy = 0; copy < width.copies; ++copy) {
    Vector x = load_operand(step.operands[0], copy, 1);
    if (width.tail && !schedule_->columns) {
      const Vector identity = code_->vector(kLastStagingRegister, type_of(v));
      code_->broadcast(type_of(v), identity, kScratch + pointers_[v]);
      code_->blend_tail(type_of(v), identity, x, identity);
      x = identity;
    }
    const Vector total = register_for(v, copy, 0);
    if (!in_register(v)) code_->vmovups(total, ptr[slot(v, copy)]);
    if (step.operands[1] == LT_NONE) {
      code_->accumulate(step, total, x);
    } else {
      code_->vector_op(ir::instruction(LT_OP_FMA, type_of(v)), type_of(v), total, {x, x, total});
    }
    if (!in_register(v)) code_->vmovups(ptr[slot(v, copy)], total);
  }
}

Xbyak::RegExp Generator::slot(ValueId v, int copy) const {
  return kScratch + slots_[v] + (copy * kVectorBytes);
}

Generator::Vector Generator::register_for(ValueId v, int copy, int position, bool narrow) const {
  const int index =
      in_register(v) ? kLastStagingRegister + 1 + (registers_->group[v] * registers_->copies) + copy
                     : Assembler::kTemporaries + position;
  return code_->vector(index, type_of(v), narrow);
}

Generator::Vector Generator::load_operand(ValueId v, int copy, int position, bool narrow) {
  Vector where = register_for(v, copy, position, narrow);
  if (in_register(v)) return where;
  if (schedule_->by_lane[v]) {
    code_->vmovups(where, ptr[slot(v, copy)]);
  } else if (copy == 0) {
    code_->broadcast(type_of(v), where, slot(v));
  }
  return where;
}

std::optional<Generator::Vector> Generator::load_operand_if_varying(ValueId v, int copy,
                                                                    int position) {
  return schedule_->varies(v) ? std::optional(load_operand(v, copy, position)) : std::nullopt;
}

void Generator::spill(ValueId v, int copy, const Vector& value) {
  if (in_register(v)) return;
  schedule_->by_lane[v] ? code_->vmovups(ptr[slot(v, copy)], value)
                        : code_->store_first(type_of(v), slot(v), value);
}

}  // namespace lt::kernels
