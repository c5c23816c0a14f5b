#pragma once

// Arithmetic on sizes that never wraps.

#include <lt/error.h>

#include <cstdint>
#include <limits>

namespace lt {

inline constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();

[[noreturn]] inline void throw_overflow() {
  throw Error(ErrorKind::bound, "a size, stride or byte count does not fit 64 bits");
}

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw_overflow();
  return sum;
}

inline std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw_overflow();
  return product;
}

inline std::int64_t saturating_multiply(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) return 0;
  std::int64_t product = 0;
  const bool unbounded = a == kLowest || a == kHighest || b == kLowest || b == kHighest;
  if (!unbounded && !__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) == (b < 0) ? kHighest : kLowest;
}

/// Gives 0 for `b` = 0.
inline std::int64_t floor_divide(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return checked_multiply(a, b);
  return (a / b) - static_cast<std::int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

/// Gives 0 for `b` = 0.
inline std::int64_t floor_remainder(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return 0;
  return (a % b) + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

}  // namespace lt
