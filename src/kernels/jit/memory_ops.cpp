// Loads and stores, whole and in the tail of a loop.

#include "kernels/jit/assembler.h"

namespace lt::kernels {
namespace {

/// Eight lanes read from `8 - n` on have the first n set.
constexpr std::array<std::int32_t, 16> kMaskWindow = {-1, -1, -1, -1, -1, -1, -1, -1};

}  // namespace

void Assembler::set_tail() {
  mov(ecx, lanes());
  cmp(rax, rcx);
  cmova(rax, rcx);
  if (avx512_) {
    mov(ecx, 0xFFFF);
    bzhi(ecx, ecx, eax);
    kmovw(k1, ecx);
    return;
  }
  mov(qword[rsi + kTailCountAt], rax);
  mov(rcx, reinterpret_cast<std::uintptr_t>(&kMaskWindow[8]));
  neg(rax);
  vmovups(ymm0, ptr[rcx + (rax * 4)]);
  vmovups(ptr[rsi + kTailMaskAt], ymm0);
}

void Assembler::blend_tail(const Vector& out, const Vector& x, const Vector& other) {
  if (avx512_) return vblendmps(out | k1, other, x);
  vmovups(ymm0, ptr[rsi + kTailMaskAt]);
  vblendvps(out, other, x, ymm0);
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
    if (size_of(type) == 4) {
      vmovups(ymm0, ptr[rsi + kTailMaskAt]);
      return vmaskmovps(out, ymm0, ptr[address]);
    }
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
    if (bytes == 4) return vmovups(to, value);
    return bytes == 2 ? vpmovdw(to, value) : vpmovdb(to, value);
  }
  if (bytes == 4) {
    if (!tail) return vmovups(ptr[address], value);
    vmovups(ymm0, ptr[rsi + kTailMaskAt]);
    return vmaskmovps(ptr[address], ymm0, value);
  }
  const Vector packed = pack_words(value);
  if (bytes == 1)
    type == i8 ? vpacksswb(packed, packed, packed) : vpackuswb(packed, packed, packed);
  const Xbyak::Address to = tail ? ptr[rsi + kBounceAt] : ptr[address];
  bytes == 1 ? vmovq(to, packed) : vmovdqu(to, packed);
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

void Assembler::load_scalar(DType type, const Xbyak::RegExp& address) {
  switch (type) {
    case boolean: movzx(ecx, byte[address]); return neg(ecx);
    case u8: return movzx(ecx, byte[address]);
    case i8: return movsx(ecx, byte[address]);
    case i16: return movsx(ecx, word[address]);
    case f16:
    case bf16: return movzx(ecx, word[address]);
    case i64: return mov(rcx, qword[address]);
    default: return mov(ecx, dword[address]);
  }
}

void Assembler::store_scalar(DType type, const Xbyak::RegExp& address) {
  if (type == boolean) and_(ecx, 1);
  mov(ptr[address], rcx.changeBit(static_cast<int>(8 * size_of(type))));
}

}  // namespace lt::kernels
