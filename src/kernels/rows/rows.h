#pragma once

// Kernels that take each row of a tensor as a whole. The type is `i32`, `i64`, `f32` or `f64`, and
// the results are row-major.

#include <cstdint>
#include <span>

#include "kernels/dense.h"
#include "kernels/strided.h"
#include "kernels/tile.h"

namespace lt::kernels {

struct Rows {
  Strided x;
  std::span<const std::int64_t> sizes;
};

/// Running sums or products. Those of `f32` are kept in `f64`.
void scan(const Rows& rows, bool multiply, void* out, int threads, Epilogue epilogue = {});

/// Where the maximum or the minimum so far has last occurred. NaN is beyond any number.
void running_extreme(const Rows& rows, bool maximum, std::int64_t* out, int threads);
/// The logarithms of the running sums of e^x, for real types.
void running_logsumexp(const Rows& rows, void* out, int threads);

/// The positions of each row's first `count` elements in a stable order. NaN is the largest.
void argsort(const Rows& rows, std::int64_t count, bool descending, std::int64_t* out, int threads);
/// For each row that is being sorted.
double argsort_working_bytes(double length);

/// Where each value would go in its row of `sorted`: before its equals, or after them if `right`.
void search(const Dense& sorted, const Dense& values, std::int64_t values_per_row, bool right,
            std::int64_t* out, int threads);

}  // namespace lt::kernels
