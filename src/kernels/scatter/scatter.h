#pragma once

#include <cstdint>
#include <span>

#include "ir/primitives/combine.h"

namespace lt::kernels {

/// Runs of `length` consecutive elements. Any two are the same, or have no element in common.
struct Runs {
  std::span<const std::int64_t> starts;
  std::int64_t length = 1;

  std::int64_t count() const { return std::ssize(starts); }
};

/// Combines the i-th `length` elements of `source` into the i-th run of `target`. Each element gets
/// its terms in that order on any number of threads, so repeated runs give one answer. A minimum or
/// maximum is NaN if either side is. Sums and products of a half type are kept in `f32`, and
/// rounded once.
void scatter(DType dtype, ir::Combine combine, Runs runs, const void* source, void* target,
             int threads);

/// The most that such a sum or product allocates, for so many elements of the source.
double scatter_working_bytes(double elements);

/// Copies the runs of `source` into `out`, one after another.
void gather(DType dtype, Runs runs, const void* source, void* out);

}  // namespace lt::kernels
