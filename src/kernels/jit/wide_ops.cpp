// Arithmetic and conversions with 64-bit lanes.

#include "base/ensure.h"
#include "kernels/jit/assembler.h"

namespace lt::kernels {

void Assembler::wide_op(const lt_instruction& step, DType source, const Vector& out,
                        const std::array<Vector, 3>& in) {
  switch (step.opcode) {
    case LT_OP_SELECT:
      if (avx512_) {
        vpmovd2m(k2, in[0]);
        return vblendmpd(out | k2, in[2], in[1]);
      }
      vpmovsxdq(like(out, 0), in[0]);
      return vblendvpd(out, in[2], in[1], like(out, 0));
    case LT_OP_CAST: return wide_convert(ir::type_of(step), source, out, in[0]);
    case LT_OP_BITCAST: return vmovaps(out, in[0]);
    case LT_OP_EQ:
    case LT_OP_NE:
    case LT_OP_LT:
    case LT_OP_LE: return wide_compare(step.opcode, source == f64, out, in[0], in[1]);
    default:
      return source == f64 ? f64_arithmetic(step.opcode, out, in)
                           : i64_arithmetic(step.opcode, out, in[0], in[1]);
  }
}

void Assembler::f64_arithmetic(int opcode, const Vector& out, const std::array<Vector, 3>& in) {
  const auto& [a, b, c] = in;
  const Vector sign = like(out, 0);
  const auto round = [&](std::uint8_t mode) {
    constexpr std::uint8_t kQuiet = 8;
    avx512_ ? vrndscalepd(out, in[0], mode | kQuiet) : vroundpd(out, in[0], mode | kQuiet);
  };
  switch (opcode) {
    case LT_OP_NEG:
    case LT_OP_ABS:
      broadcast(f64, sign, rsi + kWideSignAt);
      return opcode == LT_OP_NEG ? vxorps(out, sign, a) : vandnps(out, sign, a);
    case LT_OP_ADD: return vaddpd(out, a, b);
    case LT_OP_SUB: return vsubpd(out, a, b);
    case LT_OP_MUL: return vmulpd(out, a, b);
    case LT_OP_DIV: return vdivpd(out, a, b);
    case LT_OP_MIN: return vminpd(out, a, b);
    case LT_OP_MAX: return vmaxpd(out, a, b);
    case LT_OP_FMA:
      if (out.getIdx() == a.getIdx()) return vfmadd213pd(out, b, c);
      if (out.getIdx() == b.getIdx()) return vfmadd213pd(out, a, c);
      if (out.getIdx() != c.getIdx()) vmovaps(out, c);
      return vfmadd231pd(out, a, b);
    case LT_OP_SQRT: return vsqrtpd(out, a);
    case LT_OP_ROUND: return round(0);
    case LT_OP_FLOOR: return round(1);
    case LT_OP_CEIL: return round(2);
    case LT_OP_TRUNC: return round(3);
    default: ensure(false, "the JIT was given an opcode that it lacks");
  }
}

void Assembler::i64_arithmetic(int opcode, const Vector& out, const Vector& a, const Vector& b) {
  const Vector zero = like(out, 0);
  switch (opcode) {
    case LT_OP_NEG: vxorps(zero, zero, zero); return vpsubq(out, zero, a);
    case LT_OP_ADD: return vpaddq(out, a, b);
    case LT_OP_SUB: return vpsubq(out, a, b);
    case LT_OP_SHL: return vpsllvq(out, a, b);
    case LT_OP_AND:
    case LT_OP_OR:
    case LT_OP_XOR: return arithmetic(opcode, /*real=*/false, out, a, b);
    default:
      if (!avx512_) return i64_arithmetic_in_avx2(opcode, out, a, b);
  }
  switch (opcode) {
    case LT_OP_ABS: return vpabsq(out, a);
    case LT_OP_MUL: return vpmullq(out, a, b);
    case LT_OP_MIN: return vpminsq(out, a, b);
    case LT_OP_MAX: return vpmaxsq(out, a, b);
    case LT_OP_SHR: return vpsravq(out, a, b);
    default: ensure(false, "the JIT was given an opcode that it lacks");
  }
}

void Assembler::i64_arithmetic_in_avx2(int opcode, const Vector& out, const Vector& a,
                                       const Vector& b) {
  const Vector first = like(out, 0);
  const Vector second = like(out, 1);
  switch (opcode) {
    case LT_OP_MIN:
    case LT_OP_MAX:
      vpcmpgtq(first, a, b);
      return opcode == LT_OP_MIN ? vblendvpd(out, a, b, first) : vblendvpd(out, b, a, first);
    case LT_OP_MUL:
      // From the 32-bit halves. The product of the two high ones is out of range.
      vpsrlq(first, a, 32);
      vpmuludq(first, first, b);
      vpsrlq(second, b, 32);
      vpmuludq(second, second, a);
      vpaddq(first, first, second);
      vpsllq(first, first, 32);
      vpmuludq(out, a, b);
      return vpaddq(out, out, first);
    case LT_OP_ABS:
    case LT_OP_SHR:
      // Both work on a negative number's complement.
      vpxor(first, first, first);
      vpcmpgtq(first, first, a);
      vpxor(second, a, first);
      if (opcode == LT_OP_ABS) return vpsubq(out, second, first);
      vpsrlvq(second, second, b);
      return vpxor(out, second, first);
    default: ensure(false, "the JIT was given an opcode that it lacks");
  }
}

void Assembler::take_low_halves(const Vector& out, const Vector& x) {
  if (avx512_) return vpmovqd(out, x);
  if (x.isXMM()) return vpshufd(out, x, 0x88);
  vextractf128(xmm1, Xbyak::Ymm(x.getIdx()), 1);
  vshufps(out, Vector(x.getIdx()), xmm1, 0x88);
}

void Assembler::wide_compare(int opcode, bool real, const Vector& out, const Vector& a,
                             const Vector& b) {
  const std::uint8_t predicate = predicate_for(opcode);
  if (avx512_) {
    real ? vcmppd(k2, a, b, predicate) : vpcmpq(k2, a, b, predicate & 7U);
    return vpmovm2d(out, k2);
  }
  const Vector mask = like(a, 0);
  if (real) {
    vcmppd(mask, a, b, predicate);
  } else if (opcode == LT_OP_EQ || opcode == LT_OP_NE) {
    vpcmpeqq(mask, a, b);
  } else {
    opcode == LT_OP_LT ? vpcmpgtq(mask, b, a) : vpcmpgtq(mask, a, b);
  }
  take_low_halves(out, mask);
  if (real || opcode == LT_OP_EQ || opcode == LT_OP_LT) return;
  vpcmpeqd(xmm0, xmm0, xmm0);
  vpxor(out, out, xmm0);
}

void Assembler::wide_convert(DType type, DType source, const Vector& out, const Vector& x) {
  const Vector spare = like(x, 0);
  if (source == boolean) {
    vpsrld(spare, x, 31);
    return wide_convert(type, i32, out, spare);
  }
  if (type == boolean) {
    vxorps(spare, spare, spare);
    return wide_compare(LT_OP_NE, source == f64, out, x, spare);
  }
  switch (source) {
    case i32: return type == i64 ? vpmovsxdq(out, x) : vcvtdq2pd(out, x);
    case f32: return type == i64 ? vcvttps2qq(out, x) : vcvtps2pd(out, x);
    case i64:
      if (type == i32) return take_low_halves(out, x);
      return type == f32 ? vcvtqq2ps(out, x) : vcvtqq2pd(out, x);
    default:
      if (type == f32) return vcvtpd2ps(out, x);
      return type == i32 ? vcvttpd2dq(out, x) : vcvttpd2qq(out, x);
  }
}

}  // namespace lt::kernels
