#pragma once

#include <string>

#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {

/// Source that defines the unsigned type KEY, and `KEY key_of(BITS)`, whose keys rise as the
/// numbers do. Both zeros have one key, and all NaNs the largest.
std::string key_source(int type);

/// Throws a Failure if positions in so many elements do not fit the 32 bits that sorting gives
/// them.
void check_sortable(std::int64_t length);

/// As LT_ARGSORT, for an `x` that is not empty. If `used` is not null, it holds an i64 that says
/// how much of each row there is to sort, and the rest of the result stays unset.
void argsort(Device& device, const Operand& x, std::int64_t count, bool descending,
             const lt_buffer* used, const lt_buffer* result);

}  // namespace lt::gpu
