#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/interval.h"

namespace lt::kernels {

/// A strided two-dimensional copy: from each of `rows` rows, a run of `length` elements that are
/// `step` apart. Strides count elements.
template <class T>
struct Runs {
  const T* from;
  std::int64_t from_row_stride, step;
  T* to;  ///< Here the elements of a run are adjacent.
  std::int64_t to_row_stride;
  std::int64_t rows, length;
};

/// Does the copy. Unlike `copy_block`, it is fast for a step of 2 and for runs shorter than a
/// vector.
void copy_runs(const Runs<float>& runs);
void copy_runs(const Runs<double>& runs);

template <class T>
void zero_runs(T* to, std::int64_t row_stride, std::int64_t rows, std::int64_t length) {
  static constexpr T kZero = 0;
  if (length > 0) copy_runs({&kZero, 0, 0, to, row_stride, rows, length});
}

}  // namespace lt::kernels
