#pragma once

// The batch dimensions of one or two operands. A kernel indexes a fixed number of batch axes, which
// nearly always covers them all. If there are more, it is launched once for each index of the rest.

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

/// The part of a batch that one launch covers.
struct BatchSlice {
  std::vector<BatchAxis> axes;
  std::int64_t count;                   ///< How many batch elements it has.
  std::int64_t first;                   ///< How many batch elements come before it.
  std::array<std::int64_t, 2> offsets;  ///< To add to the operands' own offsets.
};

/// Visits the slices of a batch. Each has the last `rank` axes, with axes of size 1 in front if
/// there are fewer.
void for_each_batch_slice(std::vector<BatchAxis> axes, std::size_t rank,
                          const std::function<void(const BatchSlice&)>& visit);

}  // namespace lt::opencl
