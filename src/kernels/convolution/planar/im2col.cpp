#include "kernels/convolution/planar/im2col.h"

#include <algorithm>

#include "kernels/convolution/padding.h"
#include "kernels/matmul/copy_block.h"

namespace lt::kernels {
namespace {

/// From this many channels and pixels on, transposing vectors beats copying elements.
constexpr std::int64_t kWorthTransposing = 8;

std::vector<Interval> unpadded_by_tap(const Convolution& problem, int axis) {
  std::vector<Interval> outputs(problem.kernel[axis]);
  for (std::int64_t tap = 0; tap < problem.kernel[axis]; ++tap) {
    outputs[tap] = unpadded(tap * problem.dilation[axis] - problem.padding[axis],
                            problem.stride[axis], problem.in_size[axis]);
  }
  return outputs;
}

template <class T>
void copy_channels(DType dtype, const Runs<T>& runs) {
  const bool channels_last = runs.from_row_stride == 1 && runs.step > 2;
  if (channels_last && std::min(runs.rows, runs.length) >= kWorthTransposing) {
    copy_block({runs.from, dtype, 1, runs.step}, runs.rows, runs.length,
               {runs.to, dtype, runs.to_row_stride, runs.length});
  } else {
    copy_runs(runs);
  }
}

}  // namespace

template <class T>
Im2col<T>::Im2col(const Convolution& problem)
    : problem_(problem),
      unpadded_y_(unpadded_by_tap(problem, 0)),
      unpadded_x_(unpadded_by_tap(problem, 1)) {}

template <class T>
void Im2col<T>::pack(std::int64_t group, Interval rows, Interval columns, T* panel,
                     std::int64_t width) const {
  const Convolution& p = problem_;
  const std::int64_t taps = p.kernel[0] * p.kernel[1];
  const Rows by_tap{.channel = group * (p.in_channels / p.groups) + rows.begin / taps,
                    .kernel_y = rows.begin % taps / p.kernel[1],
                    .kernel_x = rows.begin % p.kernel[1],
                    .taps = std::min(taps, rows.size()),
                    .channels = rows.size() / taps,
                    .longer_taps = rows.size() % taps};
  const std::int64_t line = columns.begin / p.out_size[1];
  Segment segment{line / p.out_size[0], line % p.out_size[0], {columns.begin % p.out_size[1], 0}};
  for (std::int64_t done = 0; done < columns.size();) {
    segment.x.end = std::min(p.out_size[1], segment.x.begin + columns.size() - done);
    pack_segment(by_tap, segment, panel + done, width);
    done += segment.x.size();
    segment.x.begin = 0;
    if (++segment.y == p.out_size[0]) segment = {segment.image + 1, 0, {}};
  }
  zero_runs(panel + columns.size(), width, rows.size(), width - columns.size());
}

template <class T>
void Im2col<T>::pack_segment(Rows rows, const Segment& segment, T* to, std::int64_t width) const {
  const Convolution& p = problem_;
  const auto strides = p.input.strides;
  const std::int64_t channel_gap = p.kernel[0] * p.kernel[1] * width;
  for (std::int64_t tap = 0; tap < rows.taps; ++tap, to += width) {
    const std::int64_t channels = rows.channels + (tap < rows.longer_taps ? 1 : 0);
    const Interval ys = unpadded_y_[rows.kernel_y];
    const Interval xs = unpadded_x_[rows.kernel_x].within(segment.x);
    if (segment.y < ys.begin || segment.y >= ys.end || xs.size() == 0) {
      zero_runs(to, channel_gap, channels, segment.x.size());
    } else {
      const std::int64_t y = segment.y * p.stride[0] + rows.kernel_y * p.dilation[0] - p.padding[0];
      const std::int64_t x = xs.begin * p.stride[1] + rows.kernel_x * p.dilation[1] - p.padding[1];
      const T* from = static_cast<const T*>(p.input.data) + segment.image * strides[0] +
                      rows.channel * strides[1] + y * strides[2] + x * strides[3];
      const std::int64_t before = xs.begin - segment.x.begin;
      zero_runs(to, channel_gap, channels, before);
      copy_channels<T>(p.dtype, {from, strides[1], p.stride[1] * strides[3], to + before,
                                 channel_gap, channels, xs.size()});
      zero_runs(to + before + xs.size(), channel_gap, channels, segment.x.end - xs.end);
    }
    if (++rows.kernel_x < p.kernel[1]) continue;
    rows.kernel_x = 0;
    if (++rows.kernel_y < p.kernel[0]) continue;
    rows.kernel_y = 0;
    ++rows.channel;
  }
}

template class Im2col<float>;
template class Im2col<double>;

}  // namespace lt::kernels
