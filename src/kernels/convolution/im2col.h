#pragma once

#include <cstdint>
#include <vector>

#include "kernels/convolution/convolution.h"
#include "kernels/convolution/runs.h"

namespace lt::kernels {

/// The matrix that the weights of a group multiply, which is never stored whole. It has a row for
/// each (channel, kernel row, kernel column), and a column for each (image, output row, output
/// column).
template <class T>
class Im2col {
 public:
  explicit Im2col(const Convolution& problem);

  /// Writes a block as a row-major panel. Columns that it lacks of `width` become zero.
  void pack(std::int64_t group, Interval rows, Interval columns, T* panel,
            std::int64_t width) const;

 private:
  /// Adjacent pixels of one output row.
  struct Segment {
    std::int64_t image, y;
    Interval x;
  };
  /// The rows of a block. Each of the first `taps` stands for those a whole kernel after it too,
  /// which read the same places of the next channels.
  struct Rows {
    std::int64_t channel, kernel_y, kernel_x;  ///< Of the first.
    std::int64_t taps, channels;
    std::int64_t longer_taps;  ///< This many have one more channel.
  };

  void pack_segment(Rows rows, const Segment& segment, T* to, std::int64_t width) const;

  const Convolution& problem_;
  /// For each kernel row and column, the outputs for which it does not fall on padding.
  std::vector<Interval> unpadded_y_, unpadded_x_;
};

extern template class Im2col<float>;
extern template class Im2col<double>;

}  // namespace lt::kernels
