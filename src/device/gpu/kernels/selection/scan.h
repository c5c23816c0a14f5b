#pragma once

#include <string>

#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {

/// The consecutive elements that one work-item takes in a scan or a compaction.
inline constexpr std::int64_t kRun = 8;

/// Source that defines BITS, RUN, IDENTITY and combine(a, b), and then
///
///   BITS before_lane(LOCAL BITS* shared, i32 lane, BITS own)
///
/// which combines the `own` of the lanes before this one. Lanes are neighbouring work-items, and a
/// power of two in number. The whole group must call it, with an array of PREFIX_SIZE.
std::string prefix_source(int reduction, int type);

/// Writes the running totals along the last dimension of `x`, which is not empty.
void scan(Device& device, int reduction, const Operand& x, const lt_buffer* result);

}  // namespace lt::gpu
