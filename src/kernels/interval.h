#pragma once

#include <algorithm>
#include <cstdint>

namespace lt::kernels {

struct Interval {
  std::int64_t begin, end;

  std::int64_t size() const { return end - begin; }
  /// The part in `bounds`. It lies in them even when it is empty.
  Interval within(Interval bounds) const {
    return {std::clamp(begin, bounds.begin, bounds.end), std::clamp(end, bounds.begin, bounds.end)};
  }
};

}  // namespace lt::kernels
