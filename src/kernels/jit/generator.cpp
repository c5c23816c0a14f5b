#include "kernels/jit/generator.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "kernels/jit/stages.h"

namespace lt::kernels {
namespace {

using ir::ValueId;
// NOLINTNEXTLINE(google-build-using-namespace): the names of registers.
using namespace Xbyak::util;

}  // namespace

template <class Body>
void Generator::emit_row_loop(const Body& body) {
  Assembler& code = *code_;
  code.mov(kScratch, qword[kFrame + offsetof(Frame, scratch)]);
  if (!schedule_->reduces_lanes()) return body();
  Xbyak::Label again;
  Xbyak::Label done;
  code.xor_(kRow, kRow);
  code.L(again);
  body();
  code.add(kScratch, scratch_bytes_);
  code.inc(kRow);
  code.cmp(kRow, kStepsLeft);
  code.jge(done);
  code.cmp(kRow, qword[kFrame + offsetof(Frame, interleaved_rows)]);
  code.jl(again);
  code.L(done);
}

Generator::Generator(const Schedule& schedule, Traffic traffic, Assembler& code)
    : schedule_(&schedule),
      traffic_(traffic),
      code_(&code),
      is_hoisted_(schedule.program.instructions.size()),
      row_values_(code.vector_count(), LT_NONE) {
  int common_copies = kMostCopies;
  for (const Schedule::Phase& phase : schedule.phases) {
    loops_.push_back(phase.loops
                         ? assign_registers(schedule, phase,
                                            code.vector_count() - (kLastStagingRegister + 1),
                                            kMostCopies)
                         : LoopRegisters{kMostCopies, {}});
    common_copies = std::min(common_copies, loops_.back().copies);
  }
  lay_out_scratch();
  code.mov(kStepsLeft, qword[kFrame + offsetof(Frame, steps)]);
  emit_row_loop([&] {
    set_up();
    emit_step_invariants();
  });
  Xbyak::Label next_step;
  code.L(next_step);
  const std::size_t count = schedule.phases.size();
  if (schedule.columns) {
    begin_lanes();
    emit_lane_loop(common_copies, [&](Width width) {
      for (std::size_t i = 0; i < count; ++i) emit_phase(i, width);
    });
    advance_step();
  }
  // Emit each pass, with the scalar code that uses its reductions, for each interleaved row in
  // turn.
  for (std::size_t i = 0; i < count && !schedule.columns;) {
    emit_row_loop([&] {
      do {
        emit_phase(i++, {});
      } while (i < count && !schedule.phases[i].loops);
      if (i == count) advance_step();
    });
  }
  code.sub(kStepsLeft, qword[kFrame + offsetof(Frame, interleaved_rows)]);
  code.jg(next_step);
  if (traffic == Traffic::streaming) code.sfence();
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
    const int vectors = kMostCopies + (has_lane_offsets(v) ? 1 : 0);
    if (is_vector(v)) slots_[v] = reserve(vectors * kVectorBytes);
  }
}

void Generator::set_up() {
  Assembler& code = *code_;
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
      load_cursor(v, offsetof(Cursor, start), rax);
      if (schedule_->reduces_lanes()) {
        load_cursor(v, offsetof(Cursor, per_step), rcx);
        code.imul(rcx, kRow);
        code.add(rax, rcx);
      }
      if (step.buffer != LT_NONE) {
        code.mov(rcx, qword[kFrame + offsetof(Frame, buffers)]);
        code.add(rax, qword[rcx + (8 * step.buffer)]);
      }
      code.mov(qword[kScratch + pointers_[v]], rax);
      if (has_lane_offsets(v)) set_up_lane_offsets(v);
    }
  }
  for (int cache = 0; cache < schedule_->cache_count; ++cache) {
    code.imul(rax, kRow, schedule_->cache_count);
    code.add(rax, cache);
    code.imul(rax, qword[kFrame + offsetof(Frame, cache_bytes)]);
    code.add(rax, qword[kFrame + offsetof(Frame, caches)]);
    code.mov(qword[kScratch + cache_pointers_ + (8 * cache)], rax);
  }
}

/// Takes out of the loop over the steps the scalars that come before the first pass and do not
/// move.
void Generator::emit_step_invariants() {
  const std::vector<bool> moves = varies_along(schedule_->program, schedule_->step_axis);
  if (schedule_->phases.empty() || schedule_->phases.front().loops) return;
  for (const Schedule::Action& action : schedule_->phases.front().actions) {
    const ValueId v = action.value;
    if (moves[v] || schedule_->by_lane[v] || ir::has_effect((*schedule_)[v])) continue;
    emit_action(action, {});
    is_hoisted_[v] = true;
  }
  std::ranges::fill(row_values_, LT_NONE);
  row_values_made_ = 0;
}

void Generator::set_up_lane_offsets(ValueId v) {
  load_cursor(v, offsetof(Cursor, per_lane), rcx);
  for (int lane = 0; lane < code_->lanes(); ++lane) {
    code_->imul(rax, rcx, lane);
    code_->mov(qword[lane_offsets(v) + (8 * lane)], rax);
  }
}

void Generator::advance_step() {
  for (ValueId v = 0; v < schedule_->program.size(); ++v) {
    const lt_instruction& step = (*schedule_)[v];
    if (step.form == LT_NONE || ir::is_known(schedule_->stride(step.form, schedule_->step_axis), 0))
      continue;
    load_cursor(v, offsetof(Cursor, per_step), rax);
    if (schedule_->reduces_lanes())
      code_->imul(rax, qword[kFrame + offsetof(Frame, interleaved_rows)]);
    code_->add(qword[kScratch + pointers_[v]], rax);
  }
}

void Generator::begin_lanes() {
  code_->xor_(kLane, kLane);
  code_->mov(kLanesLeft, qword[kFrame + offsetof(Frame, lanes)]);
}

/// Emits a loop that runs the phase in stages (see stages.h) over as many lanes as it can, and
/// leaves the rest to the ordinary loop. Accumulators get their terms in the same order either way.
/// It is for AVX2 only, which has 16 registers.
void Generator::emit_in_stages(std::size_t index) {
  const Schedule::Phase& phase = schedule_->phases[index];
  Assembler& code = *code_;
  const std::vector<Stage> stages = cut_into_stages(*schedule_, phase);
  const auto is_spilled = [&](const Schedule::Action& action) {
    return !ir::has_effect((*schedule_)[action.value]) && !in_register(action.value);
  };
  if (stages.size() < 2 || code.vector_count() > 16 ||
      std::ranges::any_of(phase.actions, is_spilled))
    return;
  const int copies = registers_->copies;
  const int vector_bytes = code.vector_bytes();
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
            store ? code.vmovups(kept, register_for(v, copy, 0))
                  : code.vmovups(register_for(v, copy, 0), kept);
          }
        }
      };
      if (stage.begin == 0) emit_prefetches(index, {copies});
      pass(stage.live_in, /*store=*/false);
      for (std::size_t i = stage.begin; i < stage.end; ++i) emit_action(phase.actions[i], {copies});
      pass(stage.live_out, /*store=*/true);
      code.add(kLane, copies * code.lanes());
    }
  }
  code.sub(kLanesLeft, covered);
  code.cmp(kLanesLeft, covered);
  code.jge(again);
  code.L(done);
}

template <class Body>
void Generator::emit_lane_loop(int copies, const Body& body) {
  Assembler& code = *code_;
  std::vector<Width> widths = {{copies, false}, {1, true}};
  // AVX2's masked stores are slow enough that whole vectors get a loop of their own.
  if (copies > 1 && code.vector_count() == 16) widths.insert(widths.begin() + 1, {1, false});
  for (const Width width : widths) {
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
    if (phase.loops && !inner.tail) emit_prefetches(index, inner);
    for (const Schedule::Action& action : phase.actions) {
      if (!is_hoisted_[action.value]) emit_action(action, inner);
    }
  };
  registers_ = phase.loops ? &loops_[index] : nullptr;
  if (!phase.loops) return body(width);

  const int copies = schedule_->columns ? width.copies : registers_->copies;
  std::ranges::fill(row_values_, LT_NONE);
  row_values_made_ = 0;
  begin_accumulators(phase, copies);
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
    emit_in_stages(index);
    emit_lane_loop(copies, body);
  }
  finish_accumulators(phase, copies);
}

void Generator::begin_accumulators(const Schedule::Phase& phase, int copies) {
  for (const auto [kind, v] : phase.actions) {
    for (int copy = 0; copy < copies && ir::is_reduction((*schedule_)[v]); ++copy) {
      code_->broadcast(type_of(v), register_for(v, copy, 0), kScratch + pointers_[v]);
      if (!in_register(v)) code_->vmovups(ptr[slot(v, copy)], register_for(v, copy, 0));
    }
  }
}

/// Combines the accumulators of the unrolled copies, and then their lanes. An accumulator is in
/// memory only if the loop is not unrolled.
void Generator::finish_accumulators(const Schedule::Phase& phase, int copies) {
  for (const auto [kind, v] : phase.actions) {
    const lt_instruction& step = (*schedule_)[v];
    if (!ir::is_reduction(step)) continue;
    if (!in_register(v)) code_->vmovups(register_for(v, 0, 0), ptr[slot(v)]);
    if (schedule_->columns) {
      for (int copy = 0; copy < copies; ++copy)
        code_->vmovups(ptr[slot(v, copy)], register_for(v, copy, 0));
      continue;
    }
    for (int gap = 1; gap < copies; gap *= 2) {
      for (int copy = 0; copy + gap < copies; copy += 2 * gap) {
        code_->accumulate(step, register_for(v, copy, 0), register_for(v, copy + gap, 0));
      }
    }
    code_->reduce_lanes(step, register_for(v, 0, 0), kLastStagingRegister);
    code_->store_first(type_of(v), slot(v), register_for(v, 0, 0));
    if (in_register(v)) row_values_[register_for(v, 0, 0).getIdx()] = v;
  }
}

}  // namespace lt::kernels
