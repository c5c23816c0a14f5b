#pragma once

// The weight of a channels-last convolution, and its prepacked form.

#include <array>
#include <cstdint>
#include <span>

#include "kernels/interval.h"
#include "kernels/matmul/matmul.h"

namespace lt::kernels {

/// The shape of a weight, and where its elements lie. Strides count elements.
struct Filters {
  /// From [groups, outputs, inputs, kernel...], with one to three sizes for the kernel.
  Filters(std::span<const std::int64_t> sizes, std::span<const std::int64_t> strides);

  std::int64_t taps() const { return kernel[0] * kernel[1] * kernel[2]; }
  /// How many terms the sum of a result has, in the order (tap, input).
  std::int64_t depth() const { return taps() * inputs; }

  std::int64_t groups, outputs, inputs;  ///< The last two are those of one group.
  std::int64_t group_stride, output_stride, input_stride;
  /// With fewer than three dimensions, the first have a size of 1.
  std::array<std::int64_t, 3> kernel{1, 1, 1}, tap_strides{};
};

/// Divides the output channels into panels of a few vectors. Packed, the panels follow each other,
/// and each is a row-major [depth, width] matrix.
class FilterPanels {
 public:
  struct Panel {
    Interval channels;
    std::int64_t width;        ///< The number of channels, rounded up to whole vectors.
    std::int64_t offset;       ///< Of its packed matrix.
    std::int64_t first_input;  ///< The first input channel that it reads.
  };

  FilterPanels(const Filters& filters, const Microkernel& kernel);

  /// Whether a vector holds several whole groups, as in a depthwise convolution, so that its lanes
  /// read different inputs. Otherwise each panel lies within one group.
  bool is_lanewise() const { return is_lanewise_; }
  std::int64_t count() const { return spans_ * panels_per_span_; }
  std::int64_t packed_elements() const { return spans_ * round_up(span_, lanes_) * depth_; }
  Panel operator[](std::int64_t index) const;

 private:
  std::int64_t lanes_, depth_, inputs_;
  bool is_lanewise_;
  std::int64_t spans_, span_;  ///< No panel crosses from one span of channels into the next.
  std::int64_t panels_per_span_;
};

/// Writes the [depth, width] matrix of a panel, or at least its rows for these taps.
void pack_panel(const Filters& filters, const FilterPanels& panels,
                const FilterPanels::Panel& panel, std::span<const std::int64_t> taps,
                const float* weight, float* to);
PackedMatrix pack_filters(const Filters& filters, const float* weight, int threads);
/// Writes the weight back, through the strides of `filters`.
void unpack_filters(const Filters& filters, const PackedMatrix& packed, float* weight);

}  // namespace lt::kernels
