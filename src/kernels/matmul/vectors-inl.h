// Loads and stores that Highway 1.0.3 lacks or gets wrong. Included once for each target.

#if defined(LT_KERNELS_MATMUL_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_MATMUL_VECTORS_INL_H
#undef LT_KERNELS_MATMUL_VECTORS_INL_H
#else
#define LT_KERNELS_MATMUL_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <type_traits>

#include "base/half.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr std::int64_t kLanes = hn::MaxLanes(Tag<T>());

using F16 = hwy::float16_t;
using BF16 = hwy::bfloat16_t;

/// Whether the processor converts `f16` itself. Highway's emulation loses infinities and NaN.
constexpr bool kWidensQuickly =
    (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON);

template <class T, class From>
HWY_INLINE T read_as(const From* from) {
  if constexpr (std::is_same_v<From, T>) {
    return *from;
  } else {
    std::uint16_t bits = 0;
    hwy::CopyBytes<sizeof(bits)>(from, &bits);
    return std::is_same_v<From, F16> ? f16_to_float(bits) : bf16_to_float(bits);
  }
}

/// Widens exactly.
template <class T, class From>
HWY_INLINE Vector<T> load_as(const From* from) {
  const Tag<T> d;
  if constexpr (std::is_same_v<From, T>) {
    return hn::LoadU(d, from);
  } else if constexpr (!std::is_same_v<From, F16> || kWidensQuickly) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<From, Tag<T>>(), from));
  } else {
    std::array<T, kLanes<T>> lanes;
    for (std::int64_t i = 0; i < kLanes<T>; ++i) lanes[i] = read_as<T>(from + i);
    return hn::LoadU(d, lanes.data());
  }
}

/// Touches only the first `count` elements, at most a vector of them. The other lanes are zero.
template <class T, class From>
HWY_INLINE Vector<T> load_first(const From* from, std::int64_t count) {
  // The one-lane target reads its lane even when the mask is off.
  if constexpr (!HWY_MEM_OPS_MIGHT_FAULT && kLanes<T> > 1 && std::is_same_v<From, T>) {
    return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), from);
  } else {
    if (count == kLanes<T>) return load_as<T>(from);
    std::array<From, kLanes<T>> lanes{};
    for (std::int64_t i = 0; i < kLanes<T>; ++i) {
      if (i < count) hwy::CopyBytes<sizeof(From)>(from + i, &lanes[i]);
    }
    return load_as<T>(lanes.data());
  }
}

/// Touches only the first `count` elements, at most a vector of them.
template <class T>
HWY_INLINE void store_first(Vector<T> vector, T* to, std::int64_t count) {
  const Tag<T> d;
  if constexpr (!HWY_MEM_OPS_MIGHT_FAULT) {
    hn::BlendedStore(vector, hn::FirstN(d, count), d, to);
  } else if (count == kLanes<T>) {
    hn::StoreU(vector, d, to);
  } else {
    std::array<T, kLanes<T>> lanes;
    hn::StoreU(vector, d, lanes.data());
    for (std::int64_t i = 0; i < kLanes<T>; ++i) {
      if (i < count) to[i] = lanes[i];
    }
  }
}

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
