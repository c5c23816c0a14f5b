#pragma once

#include <cstdint>
#include <span>

#include "kernels/matmul/microkernel.h"

namespace lt::kernels {

/// Where a pixel's window begins in the input, and where its results go. Both count elements.
struct Pixel {
  std::int64_t input, output;
};

/// Terms of a sum that are evenly spaced in the input, and follow each other among a panel's rows.
struct Run {
  std::int64_t input;  ///< From the beginning of the window.
  std::int64_t row, length;
};

/// The product of pixels that have the same window with one panel of filters. Each result is one
/// chain of multiply-adds from zero, in the order of the runs, which is then stored or added.
struct WindowProduct {
  std::span<const Pixel> pixels;
  std::span<const Run> runs;
  const float* input = nullptr;  ///< At the panel's first input channel.
  std::int64_t input_step = 1;   ///< From one term of a run to the next. 1 for a lanewise panel.
  const float* panel = nullptr;
  float* out = nullptr;  ///< At the panel's first channel.
  std::int64_t channels = 0;
  /// For a lanewise panel, the channels of a group, which is the length of every run. Otherwise 0.
  std::int64_t lanes_per_group = 0;
  bool accumulate = false;
  /// One line of this is prefetched for each term of a register tile, and it moves on.
  PrefetchStream ahead{};
};

void multiply_windows(WindowProduct& product);

}  // namespace lt::kernels
