#include "device/opencl/backend.h"

namespace lt::opencl {

constinit const gpu::Dialect kOpenClC = {
    .common = R"(
#pragma OPENCL FP_CONTRACT OFF
typedef uchar u8;
typedef char i8;
typedef ushort u16;
typedef short i16;
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
typedef float f32;
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local __attribute__((aligned(16)))
#define ITEM ((i32)get_local_id(0))
#define GROUP_IN_COMMAND ((i64)get_group_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER barrier(CLK_GLOBAL_MEM_FENCE)
#define MAGNITUDE abs
#define MULTIPLY_HIGH mul_hi
#define ATOMIC_ADD atomic_add
#define ATOMIC_MAX atomic_max
#define ATOMIC_SWAP atomic_xchg
#define ATOMIC_COMPARE_SWAP atomic_cmpxchg
#define get_f32(x) as_float((u32)(x))
#define put_f32(x) as_uint((f32)(x))
FUNCTION f32 get_f16(u16 x) { return vload_half(0, (const half*)&x); }
FUNCTION u16 put_f16(f32 x) {
  u16 bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}
)",
    .f64 = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define get_f64(x) as_double((u64)(x))
#define put_f64(x) as_ulong((f64)(x))
)",
};

}  // namespace lt::opencl
