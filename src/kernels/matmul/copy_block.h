#pragma once

#include <lt/dtype.h>

#include <cstddef>
#include <cstdint>

namespace lt::kernels {

/// A matrix of floating-point numbers. Strides count elements.
struct MatrixView {
  const void* data = nullptr;
  DType dtype = f32;
  std::int64_t row_stride = 0, column_stride = 0;

  MatrixView moved(std::int64_t elements) const {
    return {static_cast<const std::byte*>(data) + elements * size_of(dtype), dtype, row_stride,
            column_stride};
  }
  /// The part that begins at this row and column.
  MatrixView from(std::int64_t row, std::int64_t column) const {
    return moved(row * row_stride + column * column_stride);
  }
  MatrixView transposed() const { return {data, dtype, column_stride, row_stride}; }
};

/// Row-major memory to copy into.
struct CopyTarget {
  void* data = nullptr;
  DType dtype = f32;  ///< That of the source, or `f32` for a half type.
  std::int64_t row_stride = 0;
  std::int64_t columns = 0;  ///< Columns beyond the source's are filled with zeros.
};

/// Copies `rows` by `columns` elements, a vector at a time if either stride of `from` is 1.
void copy_block(const MatrixView& from, std::int64_t rows, std::int64_t columns,
                const CopyTarget& to);

}  // namespace lt::kernels
