#pragma once

// The attributes that convolution and pooling share.

#include "onnx/call.h"

namespace lt::onnx {

/// Each list has an entry for each spatial dimension.
struct Windows {
  /// For windows of the size `kernel` over an image of these sizes.
  Windows(const Call& call, Integers kernel, const Shape& image);

  std::int64_t rank() const { return std::ssize(kernel); }
  /// How many positions a window spans.
  Dim extent(std::int64_t i) const { return (Dim(kernel[i]) - 1) * dilation[i] + 1; }
  /// The padding, if it is known and the same on both sides.
  std::optional<Integers> symmetric_padding() const;
  /// A view of [..., image...] as [..., windows..., kernel...]. `x` must have its padding already.
  Tensor unfolded(Tensor x) const;

  Integers kernel, stride, dilation;
  Shape before, after;
};

/// The sizes after the batch and the channels, of which there must be at least one.
Shape image_of(const Tensor& x);

/// The library's convolution of the input's rank, with any padding.
Tensor convolved(const Call& call, const Tensor& x, const Tensor& weight,
                 const std::optional<Tensor>& bias);

}  // namespace lt::onnx
