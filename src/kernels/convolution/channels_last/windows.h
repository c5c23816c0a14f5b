#pragma once

// Which taps of a kernel fall inside the input, for each output. With a kernel of 3 and padding of
// 1, an axis has three windows: taps 1 and 2 for the first output, all taps for the inner ones, and
// taps 0 and 1 for the last.

#include <cstdint>
#include <vector>

#include "kernels/convolution/channels_last/convolution.h"

namespace lt::kernels {

/// The numbers first, first + step, ... of which there are `count`.
struct Progression {
  std::int64_t first = 0, step = 1, count = 0;
};

/// Outputs along one axis that use the same taps. Output number i reads, for tap number j, the
/// input at `input + i * input_per_output + j * input_per_tap`. These three count elements.
struct AxisWindow {
  /// The same window, for only those of its outputs that lie in `bounds`.
  AxisWindow within(Interval bounds) const;

  Progression outputs, taps;
  std::int64_t input = 0, input_per_output = 0, input_per_tap = 0;
};

/// Each output is in exactly one of them.
std::vector<AxisWindow> windows_along(const ConvolutionAxis& axis, bool transposed);

}  // namespace lt::kernels
