// The loops are plain C++ over chunks of a fixed length, which the compiler vectorises for each
// target. Highway's own conversions, minima and roundings differ between targets; these do not.

#include "kernels/portable/tile_ops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/ensure.h"
#include "base/half.h"
#include "ir/loop/loop_program.h"
#include "kernels/portable/library_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/portable/tile_ops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

using Flag = std::uint8_t;

/// The type in which arithmetic on T wraps instead of overflowing.
template <class T>
using Wrapping =
    std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <class T>
HWY_INLINE const T* chunk_at(const TileOperand& operand, std::int64_t i) {
  return reinterpret_cast<const T*>(operand.data) + (i & operand.mask);
}

template <auto F, class Out, class... In>
HWY_INLINE void map_chunk(Out* HWY_RESTRICT out, const In* HWY_RESTRICT... in) {
#pragma GCC unroll 1
  for (std::int64_t j = 0; j < kChunk; ++j) out[j] = F(in[j]...);
}

/// With `Exact`, for functions that do not vectorise, no spare lane is computed.
template <auto F, bool Exact, class Out, class... In, std::size_t... I>
HWY_INLINE void map_tile(Out (* /*signature*/)(In...), std::index_sequence<I...> /*positions*/,
                         std::byte* bytes, const TileOperands in, std::int64_t count) {
  auto* out = reinterpret_cast<Out*>(bytes);
  if constexpr (Exact) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = F(*chunk_at<In>(in[I], i)...);
  } else {
    for (std::int64_t i = 0; i < count; i += kChunk)
      map_chunk<F>(out + i, chunk_at<In>(in[I], i)...);
  }
}

template <class Out, class... In>
constexpr auto positions(Out (* /*signature*/)(In...)) {
  return std::index_sequence_for<In...>();
}

template <auto F, bool Exact = false>
void tile(std::byte* out, const TileOperands& in, std::int64_t count) {
  map_tile<F, Exact>(F, positions(F), out, in, count);
}

template <class T>
struct Math {
  using W = Wrapping<T>;

  static T neg(T a) { return static_cast<T>(-static_cast<W>(a)); }
  static T add(T a, T b) { return static_cast<T>(static_cast<W>(a) + static_cast<W>(b)); }
  static T sub(T a, T b) { return static_cast<T>(static_cast<W>(a) - static_cast<W>(b)); }
  static T mul(T a, T b) { return static_cast<T>(static_cast<W>(a) * static_cast<W>(b)); }
  static T min(T a, T b) { return a < b ? a : b; }
  static T max(T a, T b) { return a > b ? a : b; }
  static Flag eq(T a, T b) { return a == b; }
  static Flag ne(T a, T b) { return a != b; }
  static Flag lt(T a, T b) { return a < b; }
  static Flag le(T a, T b) { return a <= b; }
  // NOLINTBEGIN(misc-redundant-expression): a test for NaN that also compiles for integers.
  static T least(T a, T b) { return a < b || a != a ? a : b; }
  static T greatest(T a, T b) { return a > b || a != a ? a : b; }
  // NOLINTEND(misc-redundant-expression)
};

template <class T>
struct IntegerMath {
  static T abs(T a) { return a < 0 ? Math<T>::neg(a) : a; }
  static T div(T a, T b) { return b == 0 || b == -1 ? Math<T>::mul(a, b) : a / b; }
  static T rem(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }
  static T bit_and(T a, T b) { return a & b; }
  static T bit_or(T a, T b) { return a | b; }
  static T bit_xor(T a, T b) { return a ^ b; }
  static T distance(T b) { return b & ((8 * sizeof(T)) - 1); }
  static T shl(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) << distance(b)); }
  static T shr(T a, T b) { return a >> distance(b); }
  static T select(Flag a, T b, T c) { return a != 0 ? b : c; }
  static T same(T a) { return a; }
  static T pow(T a, T b) {
    if (b < 0 && a != 1 && a != -1) return 0;
    T result = 1;
    for (auto bits = static_cast<Wrapping<T>>(b); bits != 0; bits >>= 1U, a = Math<T>::mul(a, a)) {
      if ((bits & 1U) != 0) result = Math<T>::mul(result, a);
    }
    return result;
  }
};

template <class T>
struct RealMath {
  static T abs(T a) { return std::fabs(a); }
  static T div(T a, T b) { return a / b; }
  static T sqrt(T a) { return std::sqrt(a); }
  static T floor(T a) { return std::floor(a); }
  static T ceil(T a) { return std::ceil(a); }
  static T trunc(T a) { return std::trunc(a); }
  static T round(T a) { return std::nearbyint(a); }
  static T fma(T a, T b, T c) { return std::fma(a, b, c); }
};

template <class To, class From>
To convert(From a) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr auto kLowest = static_cast<From>(std::numeric_limits<To>::min());
    return static_cast<To>(a >= kLowest && a < -kLowest ? a : kLowest);
  } else {
    return static_cast<To>(a);  // NOLINT(bugprone-signed-char-misuse): i8 is a number.
  }
}

template <class From>
Flag is_true(From a) {
  return a != 0;
}

/// Calls `visit` with a value of the C++ type of a type that arithmetic is done in.
template <class Visit>
auto with_number(DType type, const Visit& visit) {
  switch (type) {
    case i32: return visit(std::int32_t{});
    case i64: return visit(std::int64_t{});
    case f32: return visit(float{});
    default: return visit(double{});
  }
}

template <class From>
TileOp conversion_from(DType type) {
  if (type == boolean) return tile<is_true<From>>;
  return with_number(type, []<class To>(To) -> TileOp { return tile<convert<To, From>>; });
}

TileOp conversion(DType type, DType source) {
  switch (source) {
    case boolean:
    case u8: return conversion_from<std::uint8_t>(type);
    case i8: return tile<convert<std::int32_t, std::int8_t>>;
    case i16: return tile<convert<std::int32_t, std::int16_t>>;
    case f16: return tile<f16_to_float>;
    case bf16: return tile<bf16_to_float>;
    default: break;
  }
  switch (type) {
    case u8:
    case i8: return tile<convert<std::uint8_t, std::int32_t>>;
    case i16: return tile<convert<std::int16_t, std::int32_t>>;
    case f16: return tile<float_to_f16>;
    case bf16: return tile<float_to_bf16>;
    default:
      return with_number(source, [&]<class From>(From) { return conversion_from<From>(type); });
  }
}

/// Returns the function for an opcode that depends only on the width of its type, or null.
template <class T>
TileOp bit_op(int opcode) {
  switch (opcode) {
    case LT_OP_SELECT: return tile<IntegerMath<T>::select>;
    case LT_OP_BITCAST: return tile<IntegerMath<T>::same>;
    case LT_OP_AND: return tile<IntegerMath<T>::bit_and>;
    case LT_OP_OR: return tile<IntegerMath<T>::bit_or>;
    case LT_OP_XOR: return tile<IntegerMath<T>::bit_xor>;
    default: return nullptr;
  }
}

/// A quotient of 32-bit integers is exact in `f64`, where it has vector instructions.
template <class T, bool IsRemainder>
T small_division(T a, T b) {
  const auto x = static_cast<std::int32_t>(a);
  const auto y = static_cast<std::int32_t>(b);
  const auto quotient = static_cast<std::int32_t>(static_cast<double>(x) / static_cast<double>(y));
  return IsRemainder ? x - (quotient * y) : quotient;
}

template <class T, bool IsRemainder>
void divide(std::byte* out, const TileOperands& in, std::int64_t count) {
  using W = Wrapping<T>;
  constexpr W kHalf = W{1} << 30U;
  constexpr auto kAny = IsRemainder ? IntegerMath<T>::rem : IntegerMath<T>::div;
  for (std::int64_t i = 0; i < count; i += kChunk) {
    const T* a = chunk_at<T>(in[0], i);
    const T* b = chunk_at<T>(in[1], i);
    T* to = reinterpret_cast<T*>(out) + i;
    const std::int64_t lanes = std::min<std::int64_t>(kChunk, count - i);
    // Stays below 2^31 if all dividends are within 2^30 of zero, and all divisors positive and
    // small.
    W spread = 0;
    for (std::int64_t j = 0; j < lanes; ++j)
      spread |= (static_cast<W>(a[j]) + kHalf) | static_cast<W>(b[j]) | (static_cast<W>(b[j]) - 1);
    if (spread < 2 * kHalf) {
      for (std::int64_t j = 0; j < lanes; ++j) to[j] = small_division<T, IsRemainder>(a[j], b[j]);
    } else {
      for (std::int64_t j = 0; j < lanes; ++j) to[j] = kAny(a[j], b[j]);
    }
  }
}

template <std::integral T>
TileOp own_op(int opcode) {
  switch (opcode) {
    case LT_OP_ABS: return tile<IntegerMath<T>::abs>;
    case LT_OP_DIV: return divide<T, false>;
    case LT_OP_REM: return divide<T, true>;
    case LT_OP_POW: return tile<IntegerMath<T>::pow, true>;
    case LT_OP_SHL: return tile<IntegerMath<T>::shl>;
    case LT_OP_SHR: return tile<IntegerMath<T>::shr>;
    default: return nullptr;
  }
}

template <std::floating_point T>
TileOp own_op(int opcode) {
  switch (opcode) {
    case LT_OP_ABS: return tile<RealMath<T>::abs>;
    case LT_OP_DIV: return tile<RealMath<T>::div>;
    case LT_OP_FMA: return tile<RealMath<T>::fma>;
    case LT_OP_SQRT: return tile<RealMath<T>::sqrt>;
    case LT_OP_FLOOR: return tile<RealMath<T>::floor>;
    case LT_OP_CEIL: return tile<RealMath<T>::ceil>;
    case LT_OP_TRUNC: return tile<RealMath<T>::trunc>;
    case LT_OP_ROUND: return tile<RealMath<T>::round>;
    default: return std::is_same_v<T, double> ? find_library_op(opcode) : nullptr;
  }
}

template <class T>
TileOp number_op(int opcode) {
  switch (opcode) {
    case LT_OP_NEG: return tile<Math<T>::neg>;
    case LT_OP_ADD: return tile<Math<T>::add>;
    case LT_OP_SUB: return tile<Math<T>::sub>;
    case LT_OP_MUL: return tile<Math<T>::mul>;
    case LT_OP_MIN: return tile<Math<T>::min>;
    case LT_OP_MAX: return tile<Math<T>::max>;
    case LT_OP_EQ: return tile<Math<T>::eq>;
    case LT_OP_NE: return tile<Math<T>::ne>;
    case LT_OP_LT: return tile<Math<T>::lt>;
    case LT_OP_LE: return tile<Math<T>::le>;
    default: return own_op<T>(opcode);
  }
}

template <auto F, class T>
HWY_INLINE void fold(T* HWY_RESTRICT totals, const T* HWY_RESTRICT in, std::int64_t count) {
#pragma GCC unroll 1
  for (std::int64_t j = 0; j < count; ++j) totals[j] = F(totals[j], in[j]);
}

template <auto F, class T>
void accumulate(std::byte* bytes, TileOperand in, std::int64_t count, std::int64_t wrap) {
  auto* totals = reinterpret_cast<T*>(bytes);
  std::int64_t i = 0;
  for (; i + kChunk <= count; i += kChunk) fold<F>(totals + (i & wrap), chunk_at<T>(in, i), kChunk);
  fold<F>(totals + (i & wrap), chunk_at<T>(in, i), count - i);
}

template <auto F, class T>
void finish(std::byte* bytes, std::int64_t count) {
  auto* totals = reinterpret_cast<T*>(bytes);
  for (std::int64_t half = count / 2; half > 0; half /= 2) fold<F>(totals, totals + half, half);
}

template <class T>
TileReduction reduction(int opcode) {
  switch (opcode) {
    case LT_OP_REDUCE_SUM: return {accumulate<Math<T>::add, T>, finish<Math<T>::add, T>};
    case LT_OP_REDUCE_PROD: return {accumulate<Math<T>::mul, T>, finish<Math<T>::mul, T>};
    case LT_OP_REDUCE_MIN: return {accumulate<Math<T>::least, T>, finish<Math<T>::least, T>};
    default: return {accumulate<Math<T>::greatest, T>, finish<Math<T>::greatest, T>};
  }
}

TileOp tile_op_for_target(const lt_instruction& step, DType source) {
  if (step.opcode == LT_OP_CAST) return conversion(ir::type_of(step), source);
  TileOp op = nullptr;
  switch (size_of(ir::type_of(step))) {
    case 1: op = bit_op<std::uint8_t>(step.opcode); break;
    case 2: op = bit_op<std::uint16_t>(step.opcode); break;
    case 4: op = bit_op<std::uint32_t>(step.opcode); break;
    default: op = bit_op<std::uint64_t>(step.opcode);
  }
  if (op != nullptr) return op;
  return with_number(source, [&]<class T>(T) { return number_op<T>(step.opcode); });
}

TileReduction tile_reduction_for_target(const lt_instruction& step) {
  return with_number(ir::type_of(step), [&]<class T>(T) { return reduction<T>(step.opcode); });
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(tile_op_for_target);
HWY_EXPORT(tile_reduction_for_target);

TileOp find_tile_op(const lt_instruction& step, DType source) {
  const TileOp op = HWY_DYNAMIC_DISPATCH(tile_op_for_target)(step, source);
  ensure(op != nullptr, "an opcode does not exist for its type");
  return op;
}

TileReduction find_tile_reduction(const lt_instruction& step) {
  return HWY_DYNAMIC_DISPATCH(tile_reduction_for_target)(step);
}

}  // namespace lt::kernels
#endif
