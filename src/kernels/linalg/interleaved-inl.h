// The data layout of the SVD and eigenvalue solvers. Included once for each target.

#if defined(LT_KERNELS_LINALG_INTERLEAVED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_INTERLEAVED_INL_H
#undef LT_KERNELS_LINALG_INTERLEAVED_INL_H
#else
#define LT_KERNELS_LINALG_INTERLEAVED_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// What the largest magnitude of each matrix is scaled to, within a factor of 2. In `f32`, fourth
/// powers then neither overflow nor, down to `kNegligible`, underflow.
constexpr double kScale = 0x1p24;
/// The Jacobi solvers treat a scaled column, or an element off the diagonal, as 0 up to this size.
/// Without a limit, the noise that cancellation leaves could shrink for ever.
template <class T>
constexpr T kNegligible = kScale * (sizeof(T) == 4 ? 0x1p-43 : 0x1p-110);

template <class T>
constexpr T kNegligibleSquare = kNegligible<T> * kNegligible<T>;

/// A view of several matrices of one shape, interleaved so that each element is a vector with one
/// matrix in each lane. With one lane, it is an ordinary matrix for LAPACK.
template <class D>
struct Interleaved {
  using T = hn::TFromD<D>;
  static constexpr std::int64_t kLanes = hn::MaxLanes(D());

  /// Steps count vectors.
  HWY_INLINE T* at(std::int64_t row, std::int64_t column) const {
    return data + (((row * row_step) + (column * column_step)) * kLanes);
  }
  HWY_INLINE hn::Vec<D> get(std::int64_t row, std::int64_t column) const {
    return hn::Load(D(), at(row, column));
  }
  HWY_INLINE void set(std::int64_t row, std::int64_t column, hn::Vec<D> value) const {
    hn::Store(value, D(), at(row, column));
  }

  Interleaved transposed() const { return {data, columns, rows, column_step, row_step}; }
  Interleaved first_columns(std::int64_t count) const {
    return {data, rows, count, row_step, column_step};
  }

  T* data = nullptr;
  std::int64_t rows = 0, columns = 0, row_step = 1, column_step = 0;
};

/// The input and results of as many problems as a vector has lanes. For an SVD, `input = left @
/// diag(values) @ right.T`, with no fewer rows than columns, and the values descend. Eigenvalues
/// ascend, and `right` has their vectors. A solver may destroy the input, and leaves vectors with
/// any sign. A factor with no columns is not wanted.
template <class D>
struct Group {
  Interleaved<D> input, left, right;
  Interleaved<D> values;  ///< One row.
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
