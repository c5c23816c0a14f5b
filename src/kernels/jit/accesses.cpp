// What the generator emits for loads, stores and indices that vary by lane.

#include <algorithm>
#include <cstddef>
#include <span>

#include "kernels/jit/generator.h"

namespace lt::kernels {
namespace {

using ir::ValueId;
// NOLINTNEXTLINE(google-build-using-namespace): the names of registers.
using namespace Xbyak::util;

/// Returns the bytes that one unit of an instruction's form stands for: the element size for a load
/// or store, and 1 for an index.
int unit_of(const lt_instruction& step) {
  return step.buffer == LT_NONE ? 1 : static_cast<int>(size_of(ir::type_of(step)));
}

}  // namespace

void Generator::load_cursor(ValueId v, std::size_t member, const Xbyak::Reg64& into) {
  const lt_instruction& step = (*schedule_)[v];
  code_->mov(into, qword[kFrame + offsetof(Frame, cursors)]);
  code_->imul(into, qword[into + ((step.form * sizeof(Cursor)) + member)], unit_of(step));
}

void Generator::emit_address(ValueId v) {
  const lt_instruction& step = (*schedule_)[v];
  code_->mov(rax, qword[kScratch + pointers_[v]]);
  if (!ir::is_known(schedule_->stride(step.form, schedule_->serial_axis), 0)) {
    load_cursor(v, offsetof(Cursor, per_serial), rcx);
    code_->imul(rcx, kSerial);
    code_->add(rax, rcx);
  }
  if (step.operands[0] != LT_NONE && !schedule_->varies(step.operands[0])) {
    code_->mov(rcx, qword[slot(step.operands[0])]);
    code_->lea(rax, ptr[rax + (rcx * unit_of(step))]);
  }
}

void Generator::emit_access(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  emit_address(v);
  const bool strided = !schedule_->is_contiguous(v);
  const bool backwards = !width.tail && schedule_->is_reversed(v);
  if (strided) {
    load_cursor(v, offsetof(Cursor, per_lane), rcx);
    code_->mov(rdx, rcx);
    code_->imul(rdx, kLane);
    code_->add(rax, rdx);
  }
  Xbyak::Label done;
  if (traffic_ == Traffic::streaming && step.opcode == LT_OP_STORE && !strided)
    emit_streaming_store(v, width, done);
  for (int copy = 0; copy < width.copies; ++copy) {
    const Xbyak::RegExp address =
        rax + (kLane * unit_of(step)) + (copy * code_->lanes() * unit_of(step));
    if (step.opcode == LT_OP_STORE) {
      const Vector x = load_operand(step.operands[1], copy, 0);
      strided ? code_->store_strided(x, width.tail)
              : code_->store(ir::type_of(step), address, x, width.tail);
    } else {
      const Vector out = register_for(v, copy, 0);
      if (!strided) {
        code_->load(ir::type_of(step), out, address, width.tail);
      } else {
        backwards ? code_->load_backwards(out) : code_->load_strided(out, width.tail);
      }
      spill(v, copy, out);
    }
  }
  code_->L(done);
}

/// Emits software prefetches. The second pass over a row finds its own data in cache, so it
/// prefetches the next row. Other loops rely on the hardware prefetcher, unless their data is too
/// large for the caches.
void Generator::emit_prefetches(std::size_t phase, Width width) {
  constexpr int kBytesAhead = 4096;
  constexpr int kRowsAhead = 16;
  const auto passes_in = [&](std::size_t count) {
    return std::ranges::count(std::span(schedule_->phases).first(count), true,
                              &Schedule::Phase::loops);
  };
  const bool columns = schedule_->columns;
  const bool next_row = !columns && passes_in(schedule_->phases.size()) > 1;
  if (next_row ? passes_in(phase) != 1 : passes_in(phase) != 0 || traffic_ != Traffic::streaming)
    return;
  for (ValueId v = 0; v < schedule_->program.size(); ++v) {
    const lt_instruction& step = (*schedule_)[v];
    if (step.opcode != LT_OP_LOAD || step.operands[0] != LT_NONE || !schedule_->is_streamed(v) ||
        !schedule_->is_contiguous(v))
      continue;
    emit_address(v);
    if (columns || next_row) {
      load_cursor(v, columns ? offsetof(Cursor, per_serial) : offsetof(Cursor, per_step), rcx);
      columns ? code_->imul(rcx, rcx, kRowsAhead)
              : code_->imul(rcx, qword[kFrame + offsetof(Frame, interleaved_rows)]);
      code_->add(rax, rcx);
    } else {
      code_->add(rax, kBytesAhead);
    }
    for (int at = 0; at < width.copies * code_->lanes() * unit_of(step); at += 64) {
      const Xbyak::Address line = ptr[rax + (kLane * unit_of(step)) + at];
      traffic_ == Traffic::streaming ? code_->prefetcht1(line) : code_->prefetcht0(line);
    }
  }
}

/// Emits non-temporal stores, which bypass the caches, and a jump to `done`. They are skipped at
/// run time unless the address is aligned to a cache line.
void Generator::emit_streaming_store(ValueId v, Width width, const Xbyak::Label& done) {
  const lt_instruction& step = (*schedule_)[v];
  const int bytes = code_->lanes() * unit_of(step);
  if (unit_of(step) < 4 || width.tail || width.copies * bytes % 64 != 0) return;
  Xbyak::Label unaligned;
  code_->test(al, 63);
  code_->jnz(unaligned);
  for (int copy = 0; copy < width.copies; ++copy)
    code_->vmovntps(ptr[rax + (kLane * unit_of(step)) + (copy * bytes)],
                    load_operand(step.operands[1], copy, 0));
  code_->jmp(done);
  code_->L(unaligned);
}

void Generator::emit_copy_address(int copy) {
  code_->lea(rdx, ptr[kLane + (copy * code_->lanes())]);
  code_->imul(rdx, rcx);
  code_->add(rdx, rax);
}

void Generator::emit_index(ValueId v, Width width) {
  emit_address(v);
  load_cursor(v, offsetof(Cursor, per_lane), rcx);
  for (int copy = 0; copy < width.copies; ++copy) {
    const Vector out = register_for(v, copy, 0);
    const Vector first(out.getIdx());
    emit_copy_address(copy);
    code_->vmovq(first, rdx);
    code_->vpbroadcastq(out, first);
    code_->vpaddq(out, out, ptr[lane_offsets(v)]);
    spill(v, copy, out);
  }
}

void Generator::emit_gather(ValueId v, Width width) {
  const lt_instruction& step = (*schedule_)[v];
  emit_address(v);
  load_cursor(v, offsetof(Cursor, per_lane), rcx);
  for (int copy = 0; copy < width.copies; ++copy) {
    const Vector out = register_for(v, copy, 0);
    emit_copy_address(copy);
    code_->gather(type_of(v), out, lane_offsets(v),
                  load_operand_if_varying(step.operands[0], copy, 1),
                  load_operand_if_varying(step.predicate, copy, 2), width.tail);
    spill(v, copy, out);
  }
}

}  // namespace lt::kernels
