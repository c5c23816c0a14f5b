#pragma once

#include <lt/dtype.h>

#include <array>
#include <cstdint>

#include "kernels/strided.h"

namespace lt::kernels {

/// A two-dimensional cross-correlation with zero padding. Pairs are (height, width).
struct Convolution {
  using Pair = std::array<std::int64_t, 2>;

  DType dtype = f32;  ///< `f32` or `f64`, as are both operands.
  std::int64_t batch = 0, in_channels = 0, out_channels = 0, groups = 1;
  Pair in_size{}, out_size{}, kernel{}, stride{}, padding{}, dilation{};
  Strided input;        ///< [batch, in_channels, in_size...]
  Strided weight;       ///< [out_channels, in_channels / groups, kernel...]
  void* out = nullptr;  ///< Row-major [batch, out_channels, out_size...].
};

/// Picks a method: a direct stencil for a depthwise convolution, a matmul for a plain 1x1 kernel,
/// and otherwise im2col, one panel at a time. The bits of the result do not depend on the number of
/// threads.
void convolution(const Convolution& problem, int threads);

}  // namespace lt::kernels
