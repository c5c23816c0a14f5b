// Converts between ordinary matrices in memory and `Interleaved` ones, a matrix for each lane.
// Included once for each target.

#if defined(LT_KERNELS_LINALG_LANE_COPY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_LANE_COPY_INL_H
#undef LT_KERNELS_LINALG_LANE_COPY_INL_H
#else
#define LT_KERNELS_LINALG_LANE_COPY_INL_H
#endif

#include <cstring>
#include <utility>

#include "kernels/linalg/interleaved-inl.h"
#include "kernels/matmul/copy_block.h"
#include "kernels/matmul/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

/// A matrix for each lane. `Element` is const if they are read.
template <class D, class Element>
struct LaneMatrices {
  std::array<Element*, Interleaved<D>::kLanes> first;
  std::int64_t row_stride, column_stride;
};

/// Visits the elements of an `Interleaved` in the order that the ordinary matrices have in memory.
template <class D>
class ElementCursor {
 public:
  static constexpr std::int64_t kLanes = Interleaved<D>::kLanes;

  ElementCursor(const Interleaved<D>& a, std::int64_t row_stride, std::int64_t column_stride)
      : a_(a), row_stride_(row_stride), column_stride_(column_stride) {
    if (row_stride < column_stride) {
      a_ = a.transposed();
      std::swap(row_stride_, column_stride_);
    }
  }

  bool is_done() const { return row_ == a_.rows; }
  /// Whether a vector's worth of elements is left, side by side in memory.
  bool has_run() const {
    return column_stride_ == 1 &&
           (row_stride_ == a_.columns ? a_.rows - row_ : !is_done()) * a_.columns >=
               column_ + kLanes;
  }
  /// The offset of the current element in an ordinary matrix.
  std::int64_t offset() const { return (row_ * row_stride_) + (column_ * column_stride_); }

  /// Returns the current interleaved element, and advances.
  HWY_INLINE hn::TFromD<D>* take() {
    hn::TFromD<D>* element = a_.at(row_, column_);
    if (++column_ == a_.columns) {
      column_ = 0;
      ++row_;
    }
    return element;
  }

 private:
  Interleaved<D> a_;
  std::int64_t row_stride_, column_stride_;
  std::int64_t row_ = 0, column_ = 0;
};

/// The columns of `to` must be consecutive vectors.
template <class D, class T = hn::TFromD<D>>
void copy_to_lanes(const LaneMatrices<D, const T>& from, const Interleaved<D>& to) {
  constexpr std::int64_t kWidth = Interleaved<D>::kLanes;
  if constexpr (kWidth == 1) {
    copy_block({from.first[0], dtype_of<T>(), from.column_stride, from.row_stride}, to.columns,
               to.rows, {to.data, dtype_of<T>(), to.column_step, to.rows});
  } else {
    for (ElementCursor walk(to, from.row_stride, from.column_stride); !walk.is_done();) {
      const std::int64_t offset = walk.offset();
      if (walk.has_run()) {
        Square<T> square;
        HWY_UNROLL(16)
        for (int lane = 0; lane < kWidth; ++lane)
          square[lane] = hn::LoadU(D(), from.first[lane] + offset);
        transpose<T>(square);
        HWY_UNROLL(16)
        for (int i = 0; i < kWidth; ++i) hn::Store(square[i], D(), walk.take());
        continue;
      }
      T* lanes = walk.take();
      HWY_UNROLL(16)
      for (int lane = 0; lane < kWidth; ++lane)
        std::memcpy(lanes + lane, from.first[lane] + offset, sizeof(T));
    }
  }
}

/// One of the matrices' strides must be 1.
template <class D, class T = hn::TFromD<D>>
void copy_from_lanes(const Interleaved<D>& from, const LaneMatrices<D, T> to) {
  constexpr std::int64_t kWidth = Interleaved<D>::kLanes;
  if constexpr (kWidth == 1) {
    const bool by_rows = to.column_stride == 1;
    const Interleaved<D> a = by_rows ? from : from.transposed();
    copy_block({a.data, dtype_of<T>(), a.row_step, a.column_step}, a.rows, a.columns,
               {to.first[0], dtype_of<T>(), by_rows ? to.row_stride : to.column_stride, a.columns});
  } else {
    for (ElementCursor walk(from, to.row_stride, to.column_stride); !walk.is_done();) {
      const std::int64_t offset = walk.offset();
      if (walk.has_run()) {
        Square<T> square;
        HWY_UNROLL(16)
        for (int i = 0; i < kWidth; ++i) square[i] = hn::Load(D(), walk.take());
        transpose<T>(square);
        HWY_UNROLL(16)
        for (int lane = 0; lane < kWidth; ++lane)
          hn::StoreU(square[lane], D(), to.first[lane] + offset);
        continue;
      }
      const T* lanes = walk.take();
      HWY_UNROLL(16)
      for (int lane = 0; lane < kWidth; ++lane)
        std::memcpy(to.first[lane] + offset, lanes + lane, sizeof(T));
    }
  }
}

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
