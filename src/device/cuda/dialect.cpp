#include "device/cuda/backend.h"

namespace lt::cuda {

// NVRTC has no headers, but has the functions of <math.h> built in.
constinit const gpu::Dialect kCudaC = {
    .common = R"cuda(
typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;
typedef unsigned long long u64;
typedef long long i64;
typedef float f32;
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__ __align__(16)
#define ITEM ((i32)threadIdx.x)
#define GROUP_IN_COMMAND ((i64)blockIdx.x)
#define BARRIER __syncthreads()
#define GLOBAL_BARRIER __syncthreads()
#define INFINITY __uint_as_float(0x7f800000u)
FUNCTION u32 MAGNITUDE(i32 x) { return x < 0 ? -(u32)x : (u32)x; }
FUNCTION u64 MAGNITUDE(i64 x) { return x < 0 ? -(u64)x : (u64)x; }
#define MULTIPLY_HIGH __umul64hi
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MAX atomicMax
#define ATOMIC_SWAP atomicExch
#define ATOMIC_COMPARE_SWAP atomicCAS
#define get_f32(x) __uint_as_float((u32)(x))
#define put_f32(x) __float_as_uint((f32)(x))
FUNCTION f32 get_f16(u16 x) {
  f32 y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return y;
}
FUNCTION u16 put_f16(f32 x) {
  u16 y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}
)cuda",
    .f64 = R"(
typedef double f64;
#define get_f64(x) __longlong_as_double((i64)(x))
#define put_f64(x) ((u64)__double_as_longlong((f64)(x)))
)",
};

}  // namespace lt::cuda
