#pragma once

#include <string_view>

namespace lt::gpu {

/// The work-items in a group, where the device allows that many for the kernel. Every kernel must
/// also work with a GROUP_SIZE of any smaller power of two.
inline constexpr int kMostGroupSize = 256;

/// Kernels are written in the C that GPU languages share, with its overloaded <math.h>. A dialect
/// defines all the other names that they use:
///
///   u8 i8 u16 i16 u32 i32 u64 i64 f32       types
///   KERNEL, FUNCTION                        what goes before a kernel and before a function
///   GLOBAL, LOCAL                           what a pointer points into
///   SHARED                                  declares an array of the group, aligned for vectors
///   ITEM, GROUP_IN_COMMAND                  the i32 position in the group, and the group's i64 one
///   BARRIER, GLOBAL_BARRIER                 order the group's accesses to either memory
///   get_f32, put_f32, get_f16, put_f16      an f32 from and to bits, rounding to nearest even
///   MAGNITUDE                               of an i32 or i64, the lowest too, as unsigned
///   MULTIPLY_HIGH                           the upper half of the product of two u64
///   ATOMIC_ADD, _MAX, _SWAP, _COMPARE_SWAP  on a u32, returning the old one
struct Dialect {
  std::string_view common;
  std::string_view f64;  ///< Adds f64, get_f64 and put_f64.
};

}  // namespace lt::gpu
