#include "kernels/convolution/planar/runs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/planar/runs.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

/// Loads every `Step`th element, and reads nothing beyond the last one that it returns.
template <int Step, class D>
HWY_INLINE hn::Vec<D> load_every(D d, const hn::TFromD<D>* from) {
  if constexpr (Step == 0 || hn::MaxLanes(D()) == 1) {
    return hn::Set(d, *from);
  } else if constexpr (Step == 1) {
    return hn::LoadU(d, from);
  } else {
    const auto upper = hn::LoadU(d, from + hn::MaxLanes(d) - 1);
    return ConcatEven(d, DupOdd(upper), hn::LoadU(d, from));
  }
}

/// Uses the widest vector that fits in a run, and lets the last one overlap its neighbour. Masks
/// would be slow before AVX-512.
template <class T, int Step, std::int64_t Width = kLanes<T>>
HWY_INLINE void copy_vectors(const Runs<T> runs) {
  if constexpr (Width > 1) {
    if (runs.length < Width) {
      copy_vectors<T, Step, Width / 2>(runs);
      return;
    }
  }
  const hn::CappedTag<T, Width> d;
  const std::int64_t last = runs.length - Width;
  for (std::int64_t row = 0; row < runs.rows; ++row) {
    const T* from = runs.from + row * runs.from_row_stride;
    T* to = runs.to + row * runs.to_row_stride;
    if constexpr (Width == kLanes<T>) {
      for (std::int64_t at = 0; at < last; at += Width) {
        hn::StoreU(load_every<Step>(d, from + at * Step), d, to + at);
      }
    } else if constexpr (Width > 1) {
      hn::StoreU(load_every<Step>(d, from), d, to);
    }
    hn::StoreU(load_every<Step>(d, from + last * Step), d, to + last);
  }
}

template <class T>
void copy_elements(const Runs<T> runs) {
  for (std::int64_t row = 0; row < runs.rows; ++row) {
    const T* from = runs.from + row * runs.from_row_stride;
    T* to = runs.to + row * runs.to_row_stride;
    for (std::int64_t at = 0; at < runs.length; ++at) to[at] = from[at * runs.step];
  }
}

template <class T>
HWY_INLINE void copy_any(const Runs<T>& runs) {
  if (runs.length == 0) return;
  if (runs.step == 0) {
    copy_vectors<T, 0>(runs);
  } else if (runs.step == 1) {
    copy_vectors<T, 1>(runs);
  } else if (runs.step == 2) {
    copy_vectors<T, 2>(runs);
  } else {
    copy_elements(runs);
  }
}

void copy_float_runs(const Runs<float>& runs) { copy_any(runs); }
void copy_double_runs(const Runs<double>& runs) { copy_any(runs); }

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(copy_float_runs);
HWY_EXPORT(copy_double_runs);

void copy_runs(const Runs<float>& runs) { HWY_DYNAMIC_DISPATCH(copy_float_runs)(runs); }
void copy_runs(const Runs<double>& runs) { HWY_DYNAMIC_DISPATCH(copy_double_runs)(runs); }

}  // namespace lt::kernels
#endif
