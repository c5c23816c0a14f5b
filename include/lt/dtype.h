#pragma once

#include <lt/export.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

namespace lt {

/// The type of a tensor's elements.
enum class DType : std::uint8_t { boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64 };
using enum DType;

constexpr bool is_floating(DType type) { return type >= f16; }

/// Bytes per element.
constexpr std::size_t size_of(DType type) {
  switch (type) {
    case i16:
    case f16:
    case bf16: return 2;
    case i32:
    case f32: return 4;
    case i64:
    case f64: return 8;
    default: return 1;
  }
}

/// "f32", "bool" and so on.
LT_API std::string_view to_string(DType type);
LT_API std::ostream& operator<<(std::ostream& out, DType type);

/// Any integer type but `bool`, so that a flag in a number's place does not compile.
template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

/// A C++ type that has a `DType`.
template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, std::uint8_t> ||
                  std::same_as<T, float> || std::same_as<T, double> ||
                  (std::signed_integral<T> && !std::same_as<T, char> && sizeof(T) <= 8);

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) {
    return boolean;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == 4 ? f32 : f64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? i8 : u8;
  } else if constexpr (sizeof(T) == 2) {
    return i16;
  } else {
    return sizeof(T) == 4 ? i32 : i64;
  }
}

}  // namespace lt
