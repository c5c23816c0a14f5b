#pragma once

#include <lt/export.h>

#include <array>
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

namespace detail {

enum class TypeKind : std::uint8_t { flag, integer, real };

struct TypeTraits {
  std::string_view name = "an unknown type";
  TypeKind kind = TypeKind::integer;
  std::size_t bytes = 1;
  int digits = 0;  ///< Binary ones, without the sign. A real's are those of its significand.
  double lowest = 0, highest = 0;  ///< Of its finite values.
};

/// In the order of `DType`. The last row stands for any number that is no `DType`.
inline constexpr std::array<TypeTraits, 11> type_traits = {{
    {"bool", TypeKind::flag, 1, 1, 0, 1},
    {"u8", TypeKind::integer, 1, 8, 0, 255},
    {"i8", TypeKind::integer, 1, 7, -128, 127},
    {"i16", TypeKind::integer, 2, 15, -32768, 32767},
    {"i32", TypeKind::integer, 4, 31, -0x1p31, 0x1p31 - 1},
    {"i64", TypeKind::integer, 8, 63, -0x1p63, 0x1p63},
    {"f16", TypeKind::real, 2, 11, -65504, 65504},
    {"bf16", TypeKind::real, 2, 8, -0x1.FEp127, 0x1.FEp127},
    {"f32", TypeKind::real, 4, 24, -0x1.FFFFFEp127, 0x1.FFFFFEp127},
    {"f64", TypeKind::real, 8, 53, -0x1.FFFFFFFFFFFFFp1023, 0x1.FFFFFFFFFFFFFp1023},
    {},
}};

constexpr const TypeTraits& traits_of(DType type) {
  const auto row = static_cast<std::size_t>(type);
  return type_traits[row < type_traits.size() ? row : type_traits.size() - 1];
}

}  // namespace detail

constexpr bool is_floating(DType type) {
  return detail::traits_of(type).kind == detail::TypeKind::real;
}

/// Bytes per element.
constexpr std::size_t size_of(DType type) { return detail::traits_of(type).bytes; }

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
