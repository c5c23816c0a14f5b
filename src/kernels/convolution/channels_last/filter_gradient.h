#pragma once

#include <array>
#include <cstdint>

#include "kernels/convolution/channels_last/convolution.h"

namespace lt::kernels {

/// The gradient of a convolution's filters: for each tap, the sum over the output's pixels of their
/// cotangents times the input pixel that the tap reads. Strides count elements.
struct FilterGradient {
  std::int64_t groups = 1, outputs = 0, inputs = 0;  ///< The last two are those of one group.
  std::array<ConvolutionAxis, 4> axes{};             ///< As in `ChannelsLastConvolution`.
  std::array<std::int64_t, 4> cotangent_strides{};
  const float* input = nullptr;
  const float* cotangent = nullptr;
  std::int64_t input_channel_stride = 1, cotangent_channel_stride = 1;
  float* out = nullptr;  ///< Row-major [groups, outputs, inputs, kernel...].
};

/// The most that `filter_gradient` allocates for a kernel of so many taps.
double filter_gradient_bytes(double taps, int threads);

/// The order of each sum depends on the sizes alone.
void filter_gradient(const FilterGradient& problem, int threads);

}  // namespace lt::kernels
