#include "kernels/convolution/planar/stencil.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/planar/stencil.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE void apply(const Stencil<T> stencil) {
  // Each multiply-add needs a load of its own, so more accumulators would gain nothing.
  constexpr int kVectors = 4;
  static_assert(kVectors * kLanes<T> <= kStencilSlack);
  const Tag<T> d;
  for (std::int64_t at = 0; at < stencil.count; at += kVectors * kLanes<T>) {
    std::array<Vector<T>, kVectors> sums;
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
    for (std::size_t tap = 0; tap < stencil.offsets.size(); ++tap) {
      const auto weight = hn::Set(d, stencil.weights[tap * stencil.weight_stride]);
      const T* from = stencil.from + stencil.offsets[tap] + at;
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(weight, hn::LoadU(d, from + v * kLanes<T>), sums[v]);
      }
    }
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, stencil.to + at + v * kLanes<T>);
  }
}

void apply_to_floats(const Stencil<float>& stencil) { apply(stencil); }
void apply_to_doubles(const Stencil<double>& stencil) { apply(stencil); }

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(apply_to_floats);
HWY_EXPORT(apply_to_doubles);

void apply_stencil(const Stencil<float>& stencil) {
  HWY_DYNAMIC_DISPATCH(apply_to_floats)(stencil);
}
void apply_stencil(const Stencil<double>& stencil) {
  HWY_DYNAMIC_DISPATCH(apply_to_doubles)(stencil);
}

}  // namespace lt::kernels
#endif
