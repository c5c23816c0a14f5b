// Index arithmetic in general registers. It happens once per row, so simplicity wins.

#include "kernels/jit/assembler.h"

namespace lt::kernels {

bool Assembler::has_i64_op(const lt_instruction& step) {
  using enum ir::OpcodeGroup;
  const ir::OpcodeGroup group = ir::group_of(step.opcode);
  return group != shift && group != real && group != function && group != reduction;
}

void Assembler::i64_op(const lt_instruction& step, DType source,
                       const std::array<Xbyak::RegExp, 3>& in) {
  if (step.opcode == LT_OP_CAST) return i64_convert(ir::type_of(step), source, in[0]);
  if (step.opcode == LT_OP_BITCAST) return mov(rcx, qword[in[0]]);
  if (step.opcode == LT_OP_DIV || step.opcode == LT_OP_REM) {
    return i64_divide(step.opcode == LT_OP_DIV, in[0], in[1]);
  }
  if (step.opcode == LT_OP_SELECT) {
    mov(rcx, qword[in[1]]);
    cmp(dword[in[0]], 0);
    return cmove(rcx, qword[in[2]]);
  }
  mov(rcx, qword[in[0]]);
  if (step.opcode == LT_OP_NEG || step.opcode == LT_OP_ABS) {
    neg(rcx);
    if (step.opcode == LT_OP_ABS) cmovs(rcx, qword[in[0]]);
    return;
  }
  const Xbyak::Address b = qword[in[1]];
  switch (step.opcode) {
    case LT_OP_ADD: return add(rcx, b);
    case LT_OP_SUB: return sub(rcx, b);
    case LT_OP_MUL: return imul(rcx, b);
    case LT_OP_AND: return and_(rcx, b);
    case LT_OP_OR: return or_(rcx, b);
    case LT_OP_XOR: return xor_(rcx, b);
    default: cmp(rcx, b);
  }
  switch (step.opcode) {
    case LT_OP_MIN: return cmovge(rcx, b);
    case LT_OP_MAX: return cmovle(rcx, b);
    case LT_OP_EQ: sete(cl); break;
    case LT_OP_NE: setne(cl); break;
    case LT_OP_LT: setl(cl); break;
    default: setle(cl);
  }
  movzx(ecx, cl);
  neg(ecx);
}

void Assembler::i64_convert(DType type, DType source, const Xbyak::RegExp& x) {
  if (source == f32) return vcvttss2si(rcx, dword[x]);
  if (source == f64) return vcvttsd2si(rcx, qword[x]);
  if (source != i64) {
    movsxd(rcx, dword[x]);
    if (source == boolean) neg(rcx);
    return;
  }
  mov(rcx, qword[x]);
  if (type == boolean) {
    neg(rcx);
    sbb(ecx, ecx);
  } else if (type == f32) {
    vxorps(xmm0, xmm0, xmm0);
    vcvtsi2ss(xmm0, xmm0, rcx);
    vmovd(ecx, xmm0);
  } else if (type == f64) {
    vxorps(xmm0, xmm0, xmm0);
    vcvtsi2sd(xmm0, xmm0, rcx);
    vmovq(rcx, xmm0);
  }
}

void Assembler::i64_divide(bool quotient, const Xbyak::RegExp& a, const Xbyak::RegExp& b) {
  // idiv traps on 0, and may on -1. For both, the quotient is a * b and the remainder 0.
  Xbyak::Label would_trap;
  Xbyak::Label done;
  mov(rax, qword[a]);
  mov(rcx, qword[b]);
  lea(rdx, ptr[rcx + 1]);
  cmp(rdx, 1);
  jbe(would_trap);
  cqo();
  idiv(rcx);
  jmp(done);
  L(would_trap);
  imul(rax, rcx);
  xor_(edx, edx);
  L(done);
  mov(rcx, quotient ? rax : rdx);
}

}  // namespace lt::kernels
