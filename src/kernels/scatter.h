#pragma once

#include <cstdint>
#include <span>

#include "ir/primitives/combine.h"

namespace lt::kernels {

/// Combines `source[i]` into `target[positions[i]]` for each i in turn, on one thread, so that
/// repeated positions give one answer. A minimum or maximum is NaN if either side is. Sums and
/// products of a half type are kept in `f32`, and rounded once.
void scatter(DType dtype, ir::Combine combine, std::span<const std::int64_t> positions,
             const void* source, void* target);

/// The most that such a sum or product allocates, for so many positions.
double scatter_working_bytes(double positions);

/// `out[i] = source[positions[i]]`.
void gather(DType dtype, std::span<const std::int64_t> positions, const void* source, void* out);

}  // namespace lt::kernels
