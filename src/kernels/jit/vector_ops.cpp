// Arithmetic and conversions on vectors. Those with 64-bit lanes are in wide_ops.cpp.

#include "base/ensure.h"
#include "kernels/jit/assembler.h"

namespace lt::kernels {
namespace {

/// Returns an allocator that never changes page protection. The code is only assembled in its
/// memory, and runs from a copy.
Xbyak::Allocator* plain_memory() {
  struct Plain : Xbyak::Allocator {
    bool useProtect() const override { return false; }
  };
  static auto* const allocator = new Plain();
  return allocator;
}

int base_opcode(const lt_instruction& reduction) {
  switch (reduction.opcode) {
    case LT_OP_REDUCE_SUM: return LT_OP_ADD;
    case LT_OP_REDUCE_PROD: return LT_OP_MUL;
    case LT_OP_REDUCE_MIN: return LT_OP_MIN;
    default: return LT_OP_MAX;
  }
}

}  // namespace

Assembler::Assembler(bool avx512, bool wide)
    : CodeGenerator(8192, Xbyak::AutoGrow, plain_memory()), avx512_(avx512), wide_(wide) {
  setDefaultJmpNEAR(true);
}

bool Assembler::has_vector_op(const lt_instruction& step, DType source, bool avx512) {
  if (step.opcode == LT_OP_DIV) return is_floating(source);
  if (step.opcode == LT_OP_REM || ir::group_of(step.opcode) == ir::OpcodeGroup::function)
    return false;
  // AVX2 does not convert between reals and i64.
  const DType type = ir::type_of(step);
  return avx512 || step.opcode != LT_OP_CAST || (type != i64 && source != i64) ||
         is_floating(type) == is_floating(source);
}

std::uint8_t Assembler::predicate_for(int opcode) {
  return std::array<std::uint8_t, 4>{0x00, 0x04, 0x11, 0x12}[opcode - LT_OP_EQ];
}

Assembler::Vector Assembler::vector(int index, DType type, bool narrow) const {
  return sized(index, narrow ? 16 : lanes() * lane_bytes(type));
}

Assembler::Vector Assembler::sized(int index, int bytes) {
  if (bytes <= 16) return Vector(index);
  return {bytes == 64 ? Xbyak::Operand::ZMM : Xbyak::Operand::YMM, index};
}

Assembler::Vector Assembler::like(const Vector& model, int index) {
  return {model.getKind(), index};
}

void Assembler::set_up_constants() {
  int at = kConstantsAt;
  for (const std::uint32_t bits : {0x80000000U, 1U, 0x3F800000U, 0x7FFFU, 0x7FC0U}) {
    mov(eax, bits);
    mov(dword[rsi + at], eax);
    at += 4;
  }
  mov(rax, std::uint64_t{1} << 63U);
  mov(qword[rsi + kWideSignAt], rax);
}

Assembler::Vector Assembler::constant(Constant which, const Vector& into) {
  vbroadcastss(into, dword[rsi + kConstantsAt + (4 * static_cast<int>(which))]);
  return into;
}

void Assembler::vector_op(const lt_instruction& step, DType source, const Vector& out,
                          const std::array<Vector, 3>& in) {
  if (size_of(source) == 8 || size_of(ir::type_of(step)) == 8)
    return wide_op(step, source, out, in);
  const Vector& a = in[0];
  const Vector spare = like(out, 0);
  const bool real = source == f32;
  const auto round = [&](std::uint8_t mode) {
    constexpr std::uint8_t kQuiet = 8;
    avx512_ ? vrndscaleps(out, a, mode | kQuiet) : vroundps(out, a, mode | kQuiet);
  };
  switch (step.opcode) {
    case LT_OP_SELECT: return select(out, a, in[1], in[2]);
    case LT_OP_CAST: return convert(ir::type_of(step), source, out, a);
    case LT_OP_BITCAST: return out.getIdx() == a.getIdx() ? void() : vmovaps(out, a);
    case LT_OP_ABS: return real ? vandnps(out, constant(Constant::sign, spare), a) : vpabsd(out, a);
    case LT_OP_NEG:
      if (real) return vxorps(out, a, constant(Constant::sign, spare));
      vxorps(spare, spare, spare);
      return vpsubd(out, spare, a);
    case LT_OP_EQ:
    case LT_OP_NE:
    case LT_OP_LT:
    case LT_OP_LE: return compare(step.opcode, real, out, a, in[1]);
    case LT_OP_FMA: return fused_multiply_add(out, in);
    case LT_OP_SQRT: return vsqrtps(out, a);
    case LT_OP_ROUND: return round(0);
    case LT_OP_FLOOR: return round(1);
    case LT_OP_CEIL: return round(2);
    case LT_OP_TRUNC: return round(3);
    default: return arithmetic(step.opcode, real, out, a, in[1]);
  }
}

void Assembler::arithmetic(int opcode, bool real, const Vector& out, const Vector& a,
                           const Vector& b) {
  switch (opcode) {
    case LT_OP_ADD: return real ? vaddps(out, a, b) : vpaddd(out, a, b);
    case LT_OP_SUB: return real ? vsubps(out, a, b) : vpsubd(out, a, b);
    case LT_OP_MUL: return real ? vmulps(out, a, b) : vpmulld(out, a, b);
    case LT_OP_MIN: return real ? vminps(out, a, b) : vpminsd(out, a, b);
    case LT_OP_MAX: return real ? vmaxps(out, a, b) : vpmaxsd(out, a, b);
    case LT_OP_DIV: return vdivps(out, a, b);
    case LT_OP_SCALE: return vscalefps(out, a, b);
    case LT_OP_AND: return vandps(out, a, b);
    case LT_OP_OR: return vorps(out, a, b);
    case LT_OP_XOR: return vxorps(out, a, b);
    case LT_OP_SHL: return vpsllvd(out, a, b);
    case LT_OP_SHR: return vpsravd(out, a, b);
    default: ensure(false, "the JIT was given an opcode that it lacks");
  }
}

void Assembler::compare(int opcode, bool real, const Vector& out, const Vector& a,
                        const Vector& b) {
  const std::uint8_t real_predicate = predicate_for(opcode);
  if (avx512_) {
    real ? vcmpps(k2, a, b, real_predicate) : vpcmpd(k2, a, b, real_predicate & 7U);
    return vpmovm2d(out, k2);
  }
  if (real) return vcmpps(out, a, b, real_predicate);
  if (opcode == LT_OP_EQ || opcode == LT_OP_NE) vpcmpeqd(out, a, b);
  if (opcode == LT_OP_LT) vpcmpgtd(out, b, a);
  if (opcode == LT_OP_LE) vpcmpgtd(out, a, b);
  if (opcode == LT_OP_NE || opcode == LT_OP_LE) {
    const Vector ones = like(out, 0);
    vpcmpeqd(ones, ones, ones);
    vpxor(out, out, ones);
  }
}

void Assembler::select(const Vector& out, const Vector& condition, const Vector& a,
                       const Vector& b) {
  if (!avx512_) return vblendvps(out, b, a, condition);
  // The same truth table, for each place that the result can take among the operands.
  if (out.getIdx() == a.getIdx()) return vpternlogd(out, condition, b, 0xE2);
  if (out.getIdx() == b.getIdx()) return vpternlogd(out, condition, a, 0xB8);
  if (out.getIdx() != condition.getIdx()) vmovaps(out, condition);
  vpternlogd(out, a, b, 0xCA);
}

void Assembler::fused_multiply_add(const Vector& out, const std::array<Vector, 3>& in) {
  if (out.getIdx() == in[0].getIdx()) return vfmadd213ps(out, in[1], in[2]);
  if (out.getIdx() == in[1].getIdx()) return vfmadd213ps(out, in[0], in[2]);
  if (out.getIdx() != in[2].getIdx()) vmovaps(out, in[2]);
  vfmadd231ps(out, in[0], in[1]);
}

Assembler::Vector Assembler::pack_words(const Vector& x) {
  const Vector packed(x.isZMM() ? Xbyak::Operand::YMM : Xbyak::Operand::XMM, 0);
  if (avx512_) {
    vpmovdw(packed, x);
    return packed;
  }
  const Vector wide = like(x, 0);
  vpslld(wide, x, 16);
  vpsrad(wide, wide, 16);
  vpackssdw(wide, wide, wide);
  if (x.isYMM()) vpermq(ymm0, ymm0, 0x08);
  return packed;
}

void Assembler::round_to_bf16(const Vector& out, const Vector& x) {
  const Vector rounded = like(out, 0);
  const Vector spare = like(out, 1);
  vpsrld(rounded, x, 16);
  vandps(rounded, rounded, constant(Constant::one, spare));
  vpaddd(rounded, rounded, constant(Constant::bf16_bias, spare));
  vpaddd(rounded, rounded, x);
  vpsrld(rounded, rounded, 16);
  compare(LT_OP_NE, /*real=*/true, out, x, x);
  select(out, out, constant(Constant::bf16_nan, spare), rounded);
}

void Assembler::convert(DType type, DType source, const Vector& out, const Vector& x) {
  const Vector spare = like(out, 0);
  if (source == boolean) {
    return vandps(out, x, constant(type == f32 ? Constant::real_one : Constant::one, spare));
  }
  if (source == f16) return vcvtph2ps(out, pack_words(x));
  if (source == bf16) return vpslld(out, x, 16);
  switch (type) {
    case boolean:
      vxorps(spare, spare, spare);
      return compare(LT_OP_NE, source == f32, out, x, spare);
    case f32: return vcvtdq2ps(out, x);
    case i32: return source == f32 ? vcvttps2dq(out, x) : vmovaps(out, x);
    case bf16: return round_to_bf16(out, x);
    case f16: {
      const Vector packed(x.isZMM() ? Xbyak::Operand::YMM : Xbyak::Operand::XMM, 0);
      vcvtps2ph(packed, x, 0);
      return vpmovzxwd(out, packed);
    }
    default: {
      const std::uint8_t dropped = type == i16 ? 16 : 24;
      vpslld(out, x, dropped);
      return type == u8 ? vpsrld(out, out, dropped) : vpsrad(out, out, dropped);
    }
  }
}

void Assembler::accumulate(const lt_instruction& reduction, const Vector& total, const Vector& x) {
  const int opcode = base_opcode(reduction);
  const bool real = is_floating(ir::type_of(reduction));
  const bool wide = size_of(ir::type_of(reduction)) == 8;
  // If either operand is NaN, vminps and vmaxps return the accumulator. So a NaN that is there
  // stays, but a new one must be merged in explicitly.
  vector_op(ir::instruction(static_cast<lt_opcode>(opcode), ir::type_of(reduction)),
            ir::type_of(reduction), total, {x, total, total});
  if (!real || opcode == LT_OP_ADD || opcode == LT_OP_MUL) return;
  if (avx512_) {
    wide ? vcmppd(k2, x, x, kUnordered) : vcmpps(k2, x, x, kUnordered);
    wide ? vmovapd(total | k2, x) : vmovaps(total | k2, x);
  } else {
    const Vector is_nan = like(total, 0);
    wide ? vcmppd(is_nan, x, x, kUnordered) : vcmpps(is_nan, x, x, kUnordered);
    vorps(total, total, is_nan);
  }
}

void Assembler::reduce_lanes(const lt_instruction& reduction, const Vector& total, int spare) {
  const int own = total.getIdx();
  if (total.isZMM()) {
    vextractf32x8(Xbyak::Ymm(spare), Xbyak::Zmm(own), 1);
    accumulate(reduction, Xbyak::Ymm(own), Xbyak::Ymm(spare));
  }
  const Vector low(own);
  const Vector high(spare);
  if (!total.isXMM()) {
    avx512_ ? vextractf32x4(high, Xbyak::Ymm(own), 1) : vextractf128(high, Xbyak::Ymm(own), 1);
    accumulate(reduction, low, high);
  }
  vmovhlps(high, low, low);
  accumulate(reduction, low, high);
  if (size_of(ir::type_of(reduction)) == 8) return;
  vmovshdup(high, low);
  accumulate(reduction, low, high);
}

}  // namespace lt::kernels
