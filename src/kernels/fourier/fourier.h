#pragma once

#include <cstdint>

#include "kernels/dense.h"

namespace lt::kernels {

/// Transforms each run of `length` complex numbers, which are pairs of `f32` or `f64`. The work is
/// done in `f64`, and takes O(length log length) for any length.
void fourier(const Dense& x, std::int64_t length, bool inverse, void* out, int threads);
/// For each thread.
double fourier_working_bytes(double length);

}  // namespace lt::kernels
