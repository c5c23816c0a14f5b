#pragma once

// Kernels hold every value, in memory and in variables, as an unsigned integer with its bits.
// So integers wrap, buffers of different types may overlap, and a kernel that only moves values
// serves all the types of one size. get_T gives the number for arithmetic, and put_T its bits.

#include <lt/driver.h>

#include <array>
#include <string>
#include <string_view>

#include "device/gpu/text.h"

namespace lt::gpu {

struct TypeTraits {
  std::string_view name;
  std::string_view bits;    ///< The unsigned type that holds its bits.
  std::string_view number;  ///< The type that get_T gives.
  int bytes;
};

inline const TypeTraits& traits(int type) {
  static constexpr std::array<TypeTraits, LT_F64 + 1> kTraits = {{
      {"bool", "u8", "i32", 1},
      {"u8", "u8", "i32", 1},
      {"i8", "u8", "i32", 1},
      {"i16", "u16", "i32", 2},
      {"i32", "u32", "i32", 4},
      {"i64", "u64", "i64", 8},
      {"f16", "u16", "f32", 2},
      {"bf16", "u16", "f32", 2},
      {"f32", "u32", "f32", 4},
      {"f64", "u64", "f64", 8},
  }};
  return kTraits.at(type);
}

inline bool is_real(int type) { return type >= LT_F16; }

inline std::string get(int type, std::string_view bits) {
  return cat("get_", traits(type).name, "(", bits, ")");
}

inline std::string put(int type, std::string_view number) {
  return cat("put_", traits(type).name, "(", number, ")");
}

/// The type in which a real type is computed.
inline int widened(int type) { return type == LT_F64 ? LT_F64 : LT_F32; }

/// Defines BITS, NUMBER, GET and PUT, for a kernel whose text is the same for all types.
inline std::string element_macros(int type) {
  const TypeTraits& t = traits(type);
  return cat("#define BITS ", t.bits, "\n#define NUMBER ", t.number, "\n#define GET get_", t.name,
             "\n#define PUT put_", t.name, "\n");
}

}  // namespace lt::gpu
