#pragma once

#include <cstdint>
#include <vector>

#include "kernels/convolution/planar/convolution.h"
#include "kernels/convolution/planar/runs.h"

namespace lt::kernels {

/// The im2col matrix of a convolution's input, whose columns are the patches under the kernel. It
/// is never stored whole. It has a row for each (channel, kernel row, kernel column), and a column
/// for each (image, output row, output column).
template <class T>
class Im2col {
 public:
  explicit Im2col(const Convolution& problem);

  /// Writes a block as a row-major panel, padded with zeros to `width` columns.
  void pack(std::int64_t group, Interval rows, Interval columns, T* panel,
            std::int64_t width) const;

 private:
  /// Adjacent pixels of one output row.
  struct Segment {
    std::int64_t image, y;
    Interval x;
  };
  /// The rows of a block, grouped by tap, which is a position in the kernel. Rows that are one
  /// kernel's size apart have the same tap, and read the same pixels of consecutive channels.
  struct Rows {
    std::int64_t channel, kernel_y, kernel_x;  ///< Of the block's first row.
    std::int64_t taps, channels;
    std::int64_t longer_taps;  ///< This many of the first taps have one more channel.
  };

  void pack_segment(Rows rows, const Segment& segment, T* to, std::int64_t width) const;

  const Convolution& problem_;
  /// For each kernel row and column, the outputs for which it does not fall on padding.
  std::vector<Interval> unpadded_y_, unpadded_x_;
};

extern template class Im2col<float>;
extern template class Im2col<double>;

}  // namespace lt::kernels
