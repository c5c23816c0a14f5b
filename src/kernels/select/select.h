#pragma once

// Kernels that select or count elements by their values: nonzero, histogram, unique and non-maximum
// suppression.

#include <cstdint>
#include <span>

#include "kernels/dense.h"

namespace lt::kernels {

std::int64_t count_true(const Dense& mask, int threads);

/// Fills `rows` rows with the coordinates of the first true elements of a mask of these sizes, and
/// what is left with `fill`.
void nonzero(const Dense& mask, std::span<const std::int64_t> sizes, std::int64_t rows,
             std::int64_t fill, std::int64_t* out, int threads);

struct Extremes {
  std::int64_t lowest, highest;
};
/// Returns the minimum and maximum of `x`, which must hold at least one integer.
Extremes extremes(const Dense& x, int threads);

/// Sets `counts[i]` to how often the integer `first + i` occurs.
void histogram(const Dense& x, std::int64_t first, std::span<std::int64_t> counts, int threads);
double histogram_working_bytes(double size);

/// The results of `unique`, any of which may be null. `values` and `counts` have room for as many
/// as there are elements.
struct UniqueResults {
  std::int64_t* count = nullptr;
  void* values = nullptr;
  std::int64_t* counts = nullptr;
  std::int64_t* inverse = nullptr;
};
/// The distinct elements in rising order. Each NaN is distinct, and they come last.
void unique(const Dense& x, const UniqueResults& out, int threads);
double unique_working_bytes(double size);

/// Non-maximum suppression. Goes through the boxes, of four coordinates each, in order, and keeps
/// one unless its intersection over union with an earlier kept box is above the threshold.
void suppress(const Dense& boxes, double threshold, bool* keep);
double suppress_working_bytes(double coordinates);

}  // namespace lt::kernels
