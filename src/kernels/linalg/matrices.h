#pragma once

#include <lt/dtype.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/strided.h"

namespace lt::kernels {

/// A strided view of a batch of `f32` or `f64` matrices.
struct Matrices {
  /// The last two of `sizes` are those of a matrix.
  Matrices(const Strided& x, std::span<const std::int64_t> sizes)
      : data(x.data),
        dtype(x.dtype),
        batch(sizes.first(sizes.size() - 2)),
        batch_strides(x.strides.first(batch.size())),
        rows(sizes[batch.size()]),
        columns(sizes.back()),
        row_stride(x.strides[batch.size()]),
        column_stride(x.strides.back()) {
    for (const std::int64_t size : batch) count *= size;
  }

  Matrices transposed() const {
    Matrices other = *this;
    std::swap(other.rows, other.columns);
    std::swap(other.row_stride, other.column_stride);
    return other;
  }

  /// The first element of a matrix.
  template <class T>
  const T* at(std::int64_t index) const {
    const T* first = static_cast<const T*>(data);
    for (std::size_t axis = batch.size(); axis > 1; index /= batch[--axis])
      first += index % batch[axis - 1] * batch_strides[axis - 1];
    return batch.empty() ? first : first + (index * batch_strides[0]);
  }

  const void* data;
  DType dtype;
  std::span<const std::int64_t> batch;
  std::span<const std::int64_t> batch_strides;
  std::int64_t rows, columns, row_stride, column_stride;
  std::int64_t count = 1;
};

/// Returns the start of part `index` of a row-major result whose parts have `size` elements, or
/// null if `result` is null.
template <class T>
T* part_of(void* result, std::int64_t index, std::int64_t size) {
  return result == nullptr ? nullptr : static_cast<T*>(result) + (index * size);
}

/// Sets each of a row-major result's square matrices to the identity.
template <class T>
void fill_with_identities(void* result, std::int64_t count, std::int64_t size) {
  if (result == nullptr) return;
  std::fill_n(static_cast<T*>(result), count * size * size, T{0});
  for (std::int64_t i = 0; i < count * size; ++i)
    static_cast<T*>(result)[(i * size) + (i % size)] = 1;
}

}  // namespace lt::kernels
