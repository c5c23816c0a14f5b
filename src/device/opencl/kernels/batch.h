#pragma once

// The leading dimensions of one or two operands. A kernel walks a fixed number of axes, which is
// nearly always all of them, and is launched once for each point of the others.

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "device/opencl/kernels/primitive.h"

namespace lt::opencl {

struct BatchAxis {
  std::int64_t size = 1;
  std::array<std::int64_t, 2> strides = {0, 0};
};

/// The first `rank` dimensions, without those of size 1, and merged where both operands allow.
std::vector<BatchAxis> batch_axes(const Operand& a, const Operand& b, std::size_t rank);

/// What one launch covers.
struct BatchSlice {
  std::vector<BatchAxis> axes;
  std::int64_t count;                   ///< Of its points.
  std::int64_t first;                   ///< How many points come before it.
  std::array<std::int64_t, 2> offsets;  ///< Besides the operands' own.
};

/// Each slab has the last `rank` axes, with axes of size 1 in front if there are fewer.
void for_each_batch_slice(std::vector<BatchAxis> axes, std::size_t rank,
                          const std::function<void(const BatchSlice&)>& visit);

}  // namespace lt::opencl
