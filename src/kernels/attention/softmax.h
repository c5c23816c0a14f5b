#pragma once

#include <cstdint>

namespace lt::kernels {

/// The online softmax of some queries, one in each column, after the keys seen so far.
template <class T>
struct ColumnSoftmax {
  std::int64_t columns = 0;  ///< Whole vectors.
  std::int64_t value_width = 0;
  T* largest = nullptr;   ///< [columns], the largest score.
  T* total = nullptr;     ///< [columns], the sum of exp(score - largest).
  T* weighted = nullptr;  ///< [value_width, columns], the sum of values with those weights.
};

/// The online softmax of a single query, whose scores lie along a row.
template <class T>
struct RowSoftmax {
  std::int64_t value_width = 0;
  T largest = 0;
  T total = 0;
  T* weighted = nullptr;  ///< [value_width]
};

/// The vector loops of attention, for one type on one instruction set.
template <class T>
struct SoftmaxKernels {
  void (*scale)(T* data, std::int64_t count, T factor);
  void (*add)(T* data, const T* addends, std::int64_t count);
  /// Adds `addends[row * stride]` to all of each row, which is whole vectors.
  void (*add_to_rows)(T* data, std::int64_t rows, std::int64_t columns, const T* addends,
                      std::int64_t stride);

  /// Turns [keys, columns] scores into weights, and rescales the state to the new maximum. The
  /// caller then adds the weighted values. If `first`, the state is not read and `weighted` not
  /// touched.
  void (*weigh_columns)(const ColumnSoftmax<T>& state, T* scores, std::int64_t keys, bool first);
  /// Divides `weighted` by `total`, giving zeros where no key had any weight.
  void (*finish_columns)(const ColumnSoftmax<T>& state);

  /// As `weigh_columns`. The row must have room up to a whole vector.
  void (*weigh_row)(RowSoftmax<T>& state, T* scores, std::int64_t keys, bool first);
  /// Turns a whole row of scores into their softmax, and the cotangents of that into those of the
  /// scores, times `factor`. Both rows must have room up to a whole vector.
  void (*pull_back_row)(T* scores, T* cotangents, std::int64_t keys, T factor);
};

/// Returns the kernels for this processor's best instruction set. `T` is `float` or `double`.
template <class T>
const SoftmaxKernels<T>& softmax_kernels();

}  // namespace lt::kernels
