#pragma once

#include <array>
#include <vector>

#include "kernels/convolution/channels_last/window_product.h"
#include "kernels/convolution/channels_last/windows.h"

namespace lt::kernels {

/// The windows along each axis of a convolution.
using Windows = std::array<std::vector<AxisWindow>, 4>;

/// The pixels of one task, sorted by their windows.
class PixelBox {
 public:
  /// `box` has a range of outputs for each axis, which together are a range of the result's rows.
  PixelBox(const ChannelsLastConvolution& problem, const Windows& windows, bool is_lanewise,
           const std::array<Interval, 4>& box);

  Interval rows() const { return rows_; }
  /// Computes the channels of one panel for all the pixels. `packed` is that panel's matrix.
  void multiply(const FilterPanels::Panel& panel, const float* packed) const;

 private:
  using Window = std::array<AxisWindow, 4>;

  /// The pixels of one window, with its runs in one block of the depth. Both are ranges of the
  /// lists below.
  struct Part {
    Interval pixels, runs;
  };
  struct DepthBlock {
    Interval parts;
    std::int64_t end;        ///< Its last row, plus one.
    std::int64_t terms = 0;  ///< Of all its register tiles together, roughly.
  };

  static std::vector<Window> windows_in(const Windows& windows, const std::array<Interval, 4>& box);
  Interval add_pixels(const Window& window);
  Interval add_runs(const Window& window, Interval depth);
  void add_run(std::int64_t input, std::int64_t row, Interval depth, std::size_t first_run);

  const ChannelsLastConvolution* problem_;
  bool is_lanewise_;
  Interval rows_{0, 0};
  std::vector<Pixel> pixels_;
  std::vector<Run> runs_;
  std::vector<Part> parts_;
  std::vector<DepthBlock> blocks_;
};

}  // namespace lt::kernels
