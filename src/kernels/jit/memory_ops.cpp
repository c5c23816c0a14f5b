// Loads and stores, whole and in the tail of a loop.

#include "kernels/jit/assembler.h"

namespace lt::kernels {
namespace {

/// A load of eight lanes from index `8 - n` gives a mask whose first n lanes are set.
constexpr std::array<std::int32_t, 16> kMaskWindow = {-1, -1, -1, -1, -1, -1, -1, -1};

}  // namespace

void Assembler::set_tail() {
  mov(ecx, lanes());
  cmp(rax, rcx);
  cmova(rax, rcx);
  mov(qword[rsi + kTailCountAt], rax);
  if (avx512_) {
    mov(ecx, 0xFFFF);
    bzhi(ecx, ecx, eax);
    kmovw(k1, ecx);
    return;
  }
  mov(rcx, reinterpret_cast<std::uintptr_t>(&kMaskWindow[8]));
  neg(rax);
  vmovups(ymm0, ptr[rcx + (rax * 4)]);
  vmovups(ptr[rsi + kTailMaskAt], ymm0);
}

Assembler::Vector Assembler::tail_mask(DType type) {
  const Vector mask = vector(0, type);
  size_of(type) == 8 ? vpmovsxdq(mask, ptr[rsi + kTailMaskAt])
                     : vmovups(mask, ptr[rsi + kTailMaskAt]);
  return mask;
}

void Assembler::blend_tail(DType type, const Vector& out, const Vector& x, const Vector& other) {
  if (!avx512_) return vblendvps(out, other, x, tail_mask(type));
  size_of(type) == 8 ? vblendmpd(out | k1, other, x) : vblendmps(out | k1, other, x);
}

void Assembler::broadcast(DType type, const Vector& out, const Xbyak::RegExp& address) {
  size_of(type) == 8 ? vpbroadcastq(out, qword[address]) : vbroadcastss(out, dword[address]);
}

void Assembler::store_first(DType type, const Xbyak::RegExp& address, const Vector& x) {
  const Vector low(x.getIdx());
  size_of(type) == 8 ? vmovsd(qword[address], low) : vmovss(dword[address], low);
}

/// AVX2 cannot mask narrow elements, so they go through scratch memory. The address is in rax.
void Assembler::copy_tail_bytes(std::size_t element_bytes, bool to_memory) {
  const Xbyak::Address memory = byte[rax + rcx - 1];
  const Xbyak::Address bounce = byte[rsi + rcx + kBounceAt - 1];
  imul(rcx, qword[rsi + kTailCountAt], static_cast<int>(element_bytes));
  Xbyak::Label next;
  L(next);
  movzx(edx, to_memory ? bounce : memory);
  mov(to_memory ? memory : bounce, dl);
  dec(rcx);
  jnz(next);
}

void Assembler::load(DType type, const Vector& out, const Xbyak::RegExp& address, bool tail) {
  Xbyak::RegExp from = address;
  if (tail && !avx512_) {
    if (size_of(type) >= 4) return vmaskmovps(out, tail_mask(type), ptr[address]);
    lea(rax, ptr[address]);
    copy_tail_bytes(size_of(type), /*to_memory=*/false);
    from = rsi + kBounceAt;
  }
  const Vector masked = tail && avx512_ ? out | k1 | T_z : out;
  switch (type) {
    case boolean:
    case u8: vpmovzxbd(masked, ptr[from]); break;
    case i8: vpmovsxbd(masked, ptr[from]); break;
    case i16: vpmovsxwd(masked, ptr[from]); break;
    case f16:
    case bf16: vpmovzxwd(masked, ptr[from]); break;
    case i64:
    case f64: vmovupd(masked, ptr[from]); break;
    default: vmovups(masked, ptr[from]);
  }
  if (type == boolean) {
    const Vector zero = like(out, 0);
    vxorps(zero, zero, zero);
    vpsubd(out, zero, out);
  }
}

void Assembler::store(DType type, const Xbyak::RegExp& address, const Vector& x, bool tail) {
  const std::size_t bytes = size_of(type);
  const Vector value = type == boolean ? like(x, 1) : x;
  if (type == boolean) vpsrld(value, x, 31);
  if (avx512_) {
    const Xbyak::Address to = tail ? ptr[address] | k1 : ptr[address];
    if (bytes >= 4) return bytes == 4 ? vmovups(to, value) : vmovupd(to, value);
    return bytes == 2 ? vpmovdw(to, value) : vpmovdb(to, value);
  }
  if (bytes >= 4)
    return tail ? vmaskmovps(ptr[address], tail_mask(type), value) : vmovups(ptr[address], value);
  const Vector packed = pack_words(value);
  if (bytes == 1)
    type == i8 ? vpacksswb(packed, packed, packed) : vpackuswb(packed, packed, packed);
  const Xbyak::Address to = tail ? ptr[rsi + kBounceAt] : ptr[address];
  switch (bytes * lanes()) {
    case 4: vmovd(to, packed); break;
    case 8: vmovq(to, packed); break;
    default: vmovdqu(to, packed);
  }
  if (!tail) return;
  lea(rax, ptr[address]);
  copy_tail_bytes(bytes, /*to_memory=*/true);
}

void Assembler::copy_strided_tail(bool to_memory) {
  const Xbyak::Address bounce = dword[rsi + (rdx * 4) + kBounceAt];
  Xbyak::Label next;
  xor_(edx, edx);
  L(next);
  vmovss(xmm0, to_memory ? bounce : dword[rax]);
  vmovss(to_memory ? dword[rax] : bounce, xmm0);
  add(rax, rcx);
  inc(rdx);
  cmp(rdx, qword[rsi + kTailCountAt]);
  jb(next);
}

void Assembler::load_strided(const Vector& out, bool tail) {
  if (tail) {
    copy_strided_tail(/*to_memory=*/false);
    return vmovups(out, ptr[rsi + kBounceAt]);
  }
  // Broadcasts and blends, which unlike inserts do not queue for the shuffle unit.
  for (int lane = 0; lane < 8; ++lane) {
    vbroadcastss(lane == 0 ? out : ymm0, lane % 2 == 0 ? dword[rax] : dword[rax + rcx]);
    if (lane > 0) vblendps(out, out, ymm0, 1U << lane);
    if (lane % 2 == 1) lea(rax, ptr[rax + (rcx * 2)]);
  }
}

void Assembler::load_backwards(const Vector& out) {
  vpermilps(out, ptr[rax - (vector_bytes() - 4)], 0x1B);
  if (avx512_) {
    const Xbyak::Zmm all(out.getIdx());
    vshuff32x4(all, all, all, 0x1B);
  } else {
    const Xbyak::Ymm all(out.getIdx());
    vperm2f128(all, all, all, 1);
  }
  sub(rax, vector_bytes());
}

void Assembler::store_strided(const Vector& x, bool tail) {
  if (tail) {
    vmovups(ptr[rsi + kBounceAt], x);
    return copy_strided_tail(/*to_memory=*/true);
  }
  vextractf128(xmm0, Xbyak::Ymm(x.getIdx()), 1);
  for (int lane = 0; lane < 8; ++lane) {
    vextractps(lane % 2 == 0 ? dword[rax] : dword[rax + rcx], lane < 4 ? Vector(x.getIdx()) : xmm0,
               lane % 4);
    if (lane % 2 == 1) lea(rax, ptr[rax + (rcx * 2)]);
  }
}

void Assembler::gather(DType type, const Vector& out, const Xbyak::RegExp& offsets,
                       const std::optional<Vector>& positions,
                       const std::optional<Vector>& condition, bool tail) {
  const bool doubles = size_of(type) == 8;
  const Vector bytes = vector(0, i64);
  if (positions) {
    vpsllq(bytes, *positions, doubles ? 3 : 2);
    vpaddq(bytes, bytes, ptr[offsets]);
  } else {
    vmovups(bytes, ptr[offsets]);
  }
  const Xbyak::Address elements = ptr[rdx + bytes];
  if (avx512_) {
    condition ? vpmovd2m(k2, *condition) : kxnorw(k2, k0, k0);
    if (tail) kandw(k2, k2, k1);
    vxorps(out, out, out);
    return doubles ? vgatherqpd(out | k2, elements) : vgatherqps(out | k2, elements);
  }
  condition ? vmovaps(xmm1, *condition) : vpcmpeqd(xmm1, xmm1, xmm1);
  if (tail) vpand(xmm1, xmm1, ptr[rsi + kTailMaskAt]);
  vxorps(out, out, out);
  if (!doubles) return vgatherqps(out, elements, xmm1);
  vpmovsxdq(ymm1, xmm1);
  vgatherqpd(out, elements, ymm1);
}

void Assembler::find_failure(const Vector& holds, const Vector& value,
                             const std::optional<Vector>& condition, bool tail,
                             const Xbyak::Label& none) {
  const Vector failed = vector(1, boolean);
  if (!condition) vpcmpeqd(failed, failed, failed);
  vandnps(failed, holds, condition ? *condition : failed);
  if (tail)
    avx512_ ? vmovaps(failed | k1 | T_z, failed) : vandps(failed, failed, ptr[rsi + kTailMaskAt]);
  vmovmskps(eax, failed);
  test(eax, eax);
  jz(none);
  bsf(eax, eax);
  vmovups(ptr[rsi + kBounceAt], value);
  mov(rax, qword[rsi + (rax * 8) + kBounceAt]);
}

void Assembler::load_scalar(DType type, const Xbyak::RegExp& address) {
  switch (type) {
    case boolean: movzx(ecx, byte[address]); return neg(ecx);
    case u8: return movzx(ecx, byte[address]);
    case i8: return movsx(ecx, byte[address]);
    case i16: return movsx(ecx, word[address]);
    case f16:
    case bf16: return movzx(ecx, word[address]);
    case i64:
    case f64: return mov(rcx, qword[address]);
    default: return mov(ecx, dword[address]);
  }
}

void Assembler::store_scalar(DType type, const Xbyak::RegExp& address) {
  if (type == boolean) and_(ecx, 1);
  mov(ptr[address], rcx.changeBit(static_cast<int>(8 * size_of(type))));
}

}  // namespace lt::kernels
