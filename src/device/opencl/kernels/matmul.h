#pragma once

#include "device/opencl/kernels/batch.h"

namespace lt::opencl {

/// One operand of a product: the offset and strides of its matrices, in elements.
struct Matrices {
  lt_buffer* buffer;
  std::int64_t offset;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// [batch..., m, k] times [batch..., k, n]. Only k may be 0.
struct Product {
  int type;
  std::vector<BatchAxis> batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  Matrices a;
  Matrices b;
  lt_buffer* result;
};

/// Returns false if CLBlast cannot take the type, the layouts or the sizes, or does not work on the
/// device. The result is then still to be written.
bool multiply_with_clblast(Device& device, const Product& p, std::size_t most_group_size);

}  // namespace lt::opencl
