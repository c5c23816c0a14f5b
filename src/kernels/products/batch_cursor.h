#pragma once

#include <lt/shape.h>

#include <array>

#include "kernels/matmul/matmul.h"

namespace lt::kernels {

inline std::int64_t matrix_count(const Matmul& product) {
  std::int64_t count = 1;
  for (const std::int64_t size : product.batch) count *= size;
  return count;
}

/// Steps through the matrices of a batch that is not empty, without a division for each.
class BatchCursor {
 public:
  BatchCursor(const Matmul& product, std::int64_t first) : index(first), product_(&product) {
    for (std::size_t axis = product.batch.size(); axis-- > 0; first /= product.batch[axis])
      move(axis, first % product.batch[axis]);
  }

  void advance() {
    ++index;
    for (std::size_t axis = product_->batch.size(); axis-- > 0; move(axis, -position_[axis])) {
      if (position_[axis] + 1 < product_->batch[axis]) return move(axis, 1);
    }
  }

  std::int64_t index;
  std::int64_t a = 0, b = 0;  ///< Where the matrix begins in each operand, in elements.

 private:
  void move(std::size_t axis, std::int64_t steps) {
    position_[axis] += steps;
    a += steps * product_->a.strides[axis];
    b += steps * product_->b.strides[axis];
  }

  const Matmul* product_;
  std::array<std::int64_t, max_rank> position_{};
};

}  // namespace lt::kernels
