#pragma once

// The inner loops of select.h, each on one thread and in the processor's widest vectors.

#include <cstdint>
#include <span>

#include "kernels/select/select.h"

namespace lt::kernels {

std::int64_t count_run(const Dense& mask);

/// Fills `out` with `first` plus the positions of the first true elements. There must be enough.
void compact_run(const Dense& mask, std::int64_t first, std::span<std::int64_t> out);

Extremes extremes_of_run(const Dense& x);

/// Boxes as five arrays, `stride` apart: x1, y1, x2, y2 and the areas.
template <class T>
struct BoxColumns {
  T* data;
  std::int64_t stride;
  std::int64_t count = 0;
};
/// Whether the last box overlaps one before it by more than the threshold.
bool last_overlaps(const BoxColumns<float>& boxes, float threshold);
bool last_overlaps(const BoxColumns<double>& boxes, double threshold);

}  // namespace lt::kernels
