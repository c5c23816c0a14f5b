// Products computed an element at a time, which give the same bits as the register tiles. Included
// once for each target.

#if defined(LT_KERNELS_MATMUL_SCALAR_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_MATMUL_SCALAR_PRODUCT_INL_H
#undef LT_KERNELS_MATMUL_SCALAR_PRODUCT_INL_H
#else
#define LT_KERNELS_MATMUL_SCALAR_PRODUCT_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/matmul/microkernel.h"
#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

/// Adds `Count` consecutive chains of `depth` multiply-adds to `total`, in order. The chains are
/// interleaved to hide their latency.
template <class T, int Count>
HWY_INLINE T add_chains(T total, const BlockProduct& product, const T* a, const T* b,
                        std::int64_t depth) {
  const hn::CappedTag<T, 1> d;  // So that the multiply-add rounds as it does in a tile.
  std::array<hn::Vec<decltype(d)>, Count> sums;
  sums.fill(hn::Zero(d));
  const std::int64_t a_gap = depth * product.a_depth_stride;
  const std::int64_t b_gap = depth * product.b_depth_stride;
  do {
    HWY_UNROLL(4)
    for (int i = 0; i < Count; ++i)
      sums[i] = hn::MulAdd(hn::Set(d, a[i * a_gap]), hn::Set(d, b[i * b_gap]), sums[i]);
    a += product.a_depth_stride;
    b += product.b_depth_stride;
  } while (--depth != 0);
  for (const auto& sum : sums) total += hn::GetLane(sum);
  return total;
}

template <class T>
HWY_NOINLINE T add_blocks(T total, const BlockProduct& product, const T* a, const T* b) {
  constexpr int kChains = 4;
  for (std::int64_t left = product.depth; left > 0;) {
    const bool many = left >= kChains * kDepthBlock;
    const std::int64_t depth = many ? kChains * kDepthBlock : std::min(left, kDepthBlock);
    total = many ? add_chains<T, kChains>(total, product, a, b, kDepthBlock)
                 : add_chains<T, 1>(total, product, a, b, depth);
    a += depth * product.a_depth_stride;
    b += depth * product.b_depth_stride;
    left -= depth;
  }
  return total;
}

template <class T, bool Long>
HWY_INLINE void for_each_sum(const BlockProduct& product) {
  for (std::int64_t row = 0; row < product.rows; ++row) {
    const T* a = static_cast<const T*>(product.a) + row * product.a_row_stride;
    const T* b = static_cast<const T*>(product.b);
    T* c = static_cast<T*>(product.c) + row * product.c_row_stride;
    for (std::int64_t column = 0; column < product.columns; ++column, b += product.b_panel_stride) {
      const T first = product.accumulate ? c[column] : -T{0};  // Unlike 0, -0 changes no sum.
      c[column] = Long ? add_blocks(first, product, a, b)
                       : add_chains<T, 1>(first, product, a, b, product.depth);
    }
  }
}

template <class T>
void multiply_scalars(const BlockProduct& product) {
  if (product.depth > kDepthBlock) {
    for_each_sum<T, true>(product);
  } else {
    for_each_sum<T, false>(product);
  }
}

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
