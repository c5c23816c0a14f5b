#include "kernels/convolution/channels_last/windows.h"

#include <algorithm>
#include <numeric>
#include "kernels/convolution/padding.h"

namespace lt::kernels {
namespace {

/// The taps of a window that fall inside the input, for its output number `i`. Its inputs still
/// count positions.
Interval taps_inside(const AxisWindow& whole, std::int64_t i, std::int64_t size) {
  const std::int64_t first = whole.input + (i * whole.input_per_output);
  const Interval taps = whole.input_per_tap > 0
                            ? unpadded(first, whole.input_per_tap, size)
                            : unpadded(size - 1 - first, -whole.input_per_tap, size);
  return taps.within({0, whole.taps.count});
}

/// Cuts a window whose taps may fall outside the input, wherever one of them enters or leaves.
void append_pieces(const AxisWindow& whole, const ConvolutionAxis& axis,
                   std::vector<AxisWindow>& pieces) {
  std::vector<std::int64_t> cuts = {0, whole.outputs.count};
  for (std::int64_t tap = 0; tap < whole.taps.count; ++tap) {
    const Interval inside =
        unpadded(whole.input + (tap * whole.input_per_tap), whole.input_per_output, axis.in_size);
    for (const std::int64_t cut : {inside.begin, inside.end}) {
      if (cut > 0 && cut < whole.outputs.count) cuts.push_back(cut);
    }
  }
  std::ranges::sort(cuts);
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    const std::int64_t count = cuts[i + 1] - cuts[i];
    if (count == 0) continue;
    const Interval taps = taps_inside(whole, cuts[i], axis.in_size);
    AxisWindow& piece = pieces.emplace_back();
    piece.outputs = {whole.outputs.first + (cuts[i] * whole.outputs.step), whole.outputs.step,
                     count};
    if (taps.size() == 0) continue;
    piece.taps = {whole.taps.first + (taps.begin * whole.taps.step), whole.taps.step, taps.size()};
    piece.input =
        (whole.input + (cuts[i] * whole.input_per_output) + (taps.begin * whole.input_per_tap)) *
        axis.input_stride;
    // A step that is never taken may be too large to scale.
    if (count > 1) piece.input_per_output = whole.input_per_output * axis.input_stride;
    if (taps.size() > 1) piece.input_per_tap = whole.input_per_tap * axis.input_stride;
  }
}

/// In a transposed convolution, tap t takes input i to output i * stride + t * dilation - padding.
/// So outputs that are a stride apart use the same taps. This is the window of one such phase.
AxisWindow phase_window(const ConvolutionAxis& axis, std::int64_t phase) {
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t step = axis.stride / common;
  AxisWindow window{{phase, axis.stride, divide_up(axis.out_size - phase, axis.stride)},
                    {},
                    0,
                    1,
                    -axis.dilation / common};
  for (std::int64_t tap = 0; tap < std::min(axis.kernel, step); ++tap) {
    const std::int64_t place = phase + axis.padding - (tap * axis.dilation);
    if (place % axis.stride != 0) continue;
    window.taps = {tap, step, divide_up(axis.kernel - tap, step)};
    window.input = place / axis.stride;
    break;
  }
  return window;
}

}  // namespace

AxisWindow AxisWindow::within(Interval bounds) const {
  const Interval kept = unpadded(outputs.first - bounds.begin, outputs.step, bounds.size())
                            .within({0, outputs.count});
  AxisWindow part = *this;
  part.outputs = {outputs.first + (kept.begin * outputs.step), outputs.step, kept.size()};
  part.input += kept.begin * input_per_output;
  return part;
}

std::vector<AxisWindow> windows_along(const ConvolutionAxis& axis, bool transposed) {
  std::vector<AxisWindow> pieces;
  if (transposed) {
    for (std::int64_t phase = 0; phase < std::min(axis.stride, axis.out_size); ++phase)
      append_pieces(phase_window(axis, phase), axis, pieces);
  } else {
    append_pieces(
        {{0, 1, axis.out_size}, {0, 1, axis.kernel}, -axis.padding, axis.stride, axis.dilation},
        axis, pieces);
  }
  return pieces;
}

}  // namespace lt::kernels
