#pragma once

// The batch dimensions of one or two operands. A kernel indexes a fixed number of batch axes, which
// nearly always covers them all. If there are more, it is launched once for each index of the rest.

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "device/gpu/codegen/parameters.h"
#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {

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

/// Adds the parameters with which BATCH_OFFSET(name, index) finds an element of a slice with three
/// axes, in operand `side`, which has that name and offset. Side 0 must be among them.
void add_batch(Parameters& parameters, const BatchSlice& slice, int side, std::string_view name,
               std::int64_t offset);
inline constexpr std::string_view kBatchOffset = R"(
#define BATCH_OFFSET(name, index)                                                   \
  (name##_offset + (index) * name##_batch2 + DIVIDE(index, size2) * name##_batch1 + \
   DIVIDE(DIVIDE(index, size2), size1) * name##_batch0)
)";

/// Visits the slices of a batch. Each has the last `rank` axes, with axes of size 1 in front if
/// there are fewer.
void for_each_batch_slice(std::vector<BatchAxis> axes, std::size_t rank,
                          const std::function<void(const BatchSlice&)>& visit);

}  // namespace lt::gpu
