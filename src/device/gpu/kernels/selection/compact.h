#pragma once

#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {

/// For a dense mask of one dimension that is not empty: writes how many elements are true to
/// `count`, and their positions to the start of `positions`. Both are of i64.
void compact(Device& device, const Operand& mask, const lt_buffer* count,
             const lt_buffer* positions);

}  // namespace lt::gpu
