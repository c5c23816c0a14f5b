#pragma once

// Convolution with the channels innermost, in layers. convolution.cpp divides the result among
// tasks, pixel_box.cpp sorts out the pixels that have the same taps inside the input,
// window_product.cpp multiplies such pixels with a panel of filters in registers, and filters.cpp
// packs those panels.
//
// The input is read in place. Padding is never made or multiplied, and neither are the zeros
// between the inputs of a transposed convolution.

#include <array>
#include <cstdint>

#include "kernels/convolution/channels_last/filters.h"
#include "kernels/tile.h"

namespace lt::kernels {

/// One dimension of an image, or the batch, which is a dimension with a kernel of 1.
struct ConvolutionAxis {
  std::int64_t in_size = 1, out_size = 1;
  std::int64_t kernel = 1, stride = 1, padding = 0, dilation = 1;
  std::int64_t input_stride = 0;  ///< In elements.
};

/// An `f32` cross-correlation with zero padding, or its transpose.
struct ChannelsLastConvolution {
  Filters filters;
  /// The batch and three spatial dimensions, of which those that are not there come first.
  std::array<ConvolutionAxis, 4> axes{};
  bool transposed = false;
  const float* input = nullptr;
  std::int64_t channel_stride = 1;  ///< If it is not 1, the input may be copied first.
  float* out = nullptr;             ///< Row-major [batch, out_size..., groups * outputs].
  Epilogue epilogue{};
};

/// `packed` is what `pack_filters` has made. The order of each sum depends on the shape of the
/// filters alone, so neither the batch nor the threads show in the bits.
void convolve(const ChannelsLastConvolution& problem, const PackedMatrix& packed, int threads);
/// The same bits, for a weight that is used once, as in a training step.
void convolve(const ChannelsLastConvolution& problem, const float* weight, int threads);

}  // namespace lt::kernels
