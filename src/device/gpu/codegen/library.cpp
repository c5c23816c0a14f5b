#include "device/gpu/codegen/library.h"

#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

constexpr std::string_view kLibrary = R"(
// Every kernel's first parameter is `i64 first_group`, as a large launch takes several commands.
#define GROUP (first_group + GROUP_IN_COMMAND)
#define POSITION (GROUP * GROUP_SIZE + ITEM)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define get_bool(x) ((i32)(x))
#define put_bool(x) ((u8)((x) != 0))
#define get_u8(x) ((i32)(x))
#define put_u8(x) ((u8)(x))
#define get_i8(x) ((i32)(i8)(x))
#define put_i8(x) ((u8)(x))
#define get_i16(x) ((i32)(i16)(x))
#define put_i16(x) ((u16)(x))
#define get_i32(x) ((i32)(x))
#define put_i32(x) ((u32)(x))
#define get_i64(x) ((i64)(x))
#define put_i64(x) ((u64)(x))
#define get_bf16(x) get_f32((u32)(x) << 16)
FUNCTION u16 put_bf16(f32 x) {
  const u32 bits = put_f32(x);
  return (u16)(x != x ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

// For b other than 0 and -1. GPUs divide 64-bit integers many times slower than 32-bit ones.
FUNCTION i64 quotient(i64 a, i64 b) {
  return ((u64)(a | b) >> 32) == 0 ? (i64)((u32)a / (u32)b) : a / b;
}
// For a parameter d that `Parameters::divisor` has added, and an a that is not negative. It has no
// branch and cannot trap, so a compiler may move it out of a loop.
#define DIVIDE(a, d) divide_by_inverse(a, d, d##_inverse)
FUNCTION i64 divide_by_inverse(i64 a, i64 d, i64 inverse) {
  const i64 estimate = (i64)MULTIPLY_HIGH((u64)a, (u64)inverse);
  return estimate + (a - estimate * d >= d);
}
FUNCTION u64 divide_i64(u64 a, u64 b) {
  return b == 0 ? 0 : (i64)b == -1 ? -a : (u64)quotient((i64)a, (i64)b);
}
FUNCTION u32 divide_i32(u32 a, u32 b) {
  return b == 0 ? 0 : (i32)b == -1 ? -a : (u32)((i32)a / (i32)b);
}
FUNCTION u64 power(i64 a, i64 b) {
  if (b < 0) return a == 1 || a == -1 ? (u64)((b & 1) != 0 ? a : 1) : 0;
  u64 result = 1;
  for (u64 base = (u64)a; b != 0; b >>= 1, base *= base) {
    if ((b & 1) != 0) result *= base;
  }
  return result;
}

// `status` is an lt_status. Whoever claims the low half of its `check` writes the rest.
FUNCTION void report(GLOBAL u32* status, i64 check, i64 value) {
  if (ATOMIC_COMPARE_SWAP(status, 0xffffffffu, (u32)check) != 0xffffffffu) return;
  status[1] = (u32)(check >> 32);
  status[2] = (u32)value;
  status[3] = (u32)(value >> 32);
}
)";

}  // namespace

std::string prelude(const Dialect& dialect, bool with_f64) {
  return cat(dialect.common, with_f64 ? dialect.f64 : "", kLibrary);
}

}  // namespace lt::gpu
