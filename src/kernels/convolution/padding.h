#pragma once

#include "kernels/interval.h"

namespace lt::kernels {

/// The `i >= 0` for which `first + i * stride` is in [0, size), and so is not padding.
inline Interval unpadded(std::int64_t first, std::int64_t stride, std::int64_t size) {
  const auto reaching = [&](std::int64_t at) {
    return at <= first ? 0 : (at - first - 1) / stride + 1;
  };
  return {reaching(0), reaching(size)};
}

}  // namespace lt::kernels
