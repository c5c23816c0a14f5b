// Transposes a square of vectors in registers. Included once for each target.

#if defined(LT_KERNELS_MATMUL_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_MATMUL_TRANSPOSE_INL_H
#undef LT_KERNELS_MATMUL_TRANSPOSE_INL_H
#else
#define LT_KERNELS_MATMUL_TRANSPOSE_INL_H
#endif

#include <array>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class T>
using Square = std::array<Vector<T>, kLanes<T>>;

/// Each round moves one bit of the lane's index into the vector's index, and one back.
template <class T>
HWY_INLINE void transpose([[maybe_unused]] Square<T>& square) {
#if HWY_TARGET != HWY_SCALAR
  const Tag<T> d;
  constexpr int kHalf = kLanes<T> / 2;
  HWY_UNROLL(4)
  for (int round = 1; round <= kHalf; round *= 2) {
    Square<T> next;
    HWY_UNROLL(8)
    for (int i = 0; i < kHalf; ++i) {
      next[i] = hn::ConcatEven(d, square[2 * i + 1], square[2 * i]);
      next[i + kHalf] = hn::ConcatOdd(d, square[2 * i + 1], square[2 * i]);
    }
    HWY_UNROLL(16)
    for (int i = 0; i < kLanes<T>; ++i) square[i] = next[i];
  }
#endif
}

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
