#pragma once

// Convolutions. Operators record `channels_last_convolution` between two views. Where a device does
// not take that, its definition turns the views round again, and they cancel.

#include "ir/graph/expr.h"

namespace lt::ir {

struct Convolution {
  std::vector<Dim> stride, padding, dilation;  ///< Each in height and width.
  Dim groups = 1;
  auto fields() {
    return ir::fields(
        {{"stride", &stride}, {"padding", &padding}, {"dilation", &dilation}, {"groups", &groups}});
  }
};

/// Each list has an entry for each of one to three spatial dimensions.
struct ChannelsLastConvolution {
  std::vector<Dim> stride, padding, dilation;
  std::vector<Dim> output;  ///< The sizes of the result.
  /// If set, tap t takes input i to output i * stride + t * dilation - padding. Otherwise it takes
  /// that input to output i.
  bool transposed = false;
  auto fields() {
    return ir::fields({{"stride", &stride},
                       {"padding", &padding},
                       {"dilation", &dilation},
                       {"output", &output},
                       {"transposed", &transposed}});
  }
};

/// The first three are those of the convolution.
struct FilterGradient {
  std::vector<Dim> stride, padding, dilation;
  std::vector<Dim> filters;  ///< The sizes of the result: [groups, outputs, inputs, kernel...].
  auto fields() {
    return ir::fields({{"stride", &stride},
                       {"padding", &padding},
                       {"dilation", &dilation},
                       {"filters", &filters}});
  }
};

/// How many windows of `size` taps, `dilation` apart, fit into `length` at this stride.
inline Dim window_count(const Dim& length, const Dim& size, const Dim& stride,
                        const Dim& dilation) {
  return ((length - dilation * (size - 1) - 1) / stride) + 1;
}

}  // namespace lt::ir

namespace lt::prim {

/// (input, weight) with `Convolution`, as LT_CONVOLUTION.
extern const ir::Primitive convolution;
/// ([batch, sizes..., groups * inputs], [groups, outputs, inputs, kernel...]) with
/// `ChannelsLastConvolution`: [batch, output..., groups * outputs].
extern const ir::Primitive channels_last_convolution;
/// (input, cotangent of the result) of a `channels_last_convolution` that is not transposed, with
/// `FilterGradient`: the cotangent of its weight.
extern const ir::Primitive filter_gradient;

}  // namespace lt::prim
