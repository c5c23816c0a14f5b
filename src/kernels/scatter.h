#pragma once

#include <cstdint>
#include <span>

#include "ir/primitives.h"

namespace lt::kernels {

/// Combines `source[i]` into `target[positions[i]]` for each i in turn, on one thread, so that
/// repeated positions give one answer. A minimum or maximum is NaN if either side is.
void scatter(DType dtype, ir::Combine combine, std::span<const std::int64_t> positions,
             const void* source, void* target);

}  // namespace lt::kernels
