#include "crop.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace classify {
namespace {

constexpr int kChannels = Photo::channels;

/// The Catmull-Rom spline, which is what Pillow, and so timm, means by bicubic.
double cubic(double distance) {
  const double x = std::abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/// The consecutive pixels of the photo that one of the result averages, along one axis.
struct Window {
  std::int64_t first = 0;
  std::vector<double> weights;
};

/// The windows of the middle `count` pixels, when `size` pixels are scaled to `scaled`.
std::vector<Window> middle_windows(std::int64_t size, std::int64_t scaled, std::int64_t count) {
  const double scale = static_cast<double>(size) / static_cast<double>(scaled);
  // Widening the filter as the photo shrinks is what prevents aliasing.
  const double spread = std::max(scale, 1.0);
  // Halves go to the even side, as in torchvision.
  const double margin = std::nearbyint(static_cast<double>(scaled - count) / 2);
  std::vector<Window> windows(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double centre = (margin + static_cast<double>(i) + 0.5) * scale;
    const std::int64_t end = std::min<std::int64_t>(std::llround(centre + 2 * spread), size);
    auto& [first, weights] = windows[i];
    first = std::max<std::int64_t>(std::llround(centre - 2 * spread), 0);
    for (std::int64_t at = first; at < end; ++at) {
      weights.push_back(cubic((static_cast<double>(at) + 0.5 - centre) / spread));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
  }
  return windows;
}

/// The weighted sum of a window of items, each of `length` adjacent numbers.
template <class T>
std::vector<double> blend(const std::vector<T>& items, std::int64_t length, const Window& window) {
  std::vector<double> sum(length);
  const T* item = items.data() + window.first * length;
  for (const double weight : window.weights) {
    for (std::int64_t i = 0; i < length; ++i) sum[i] += weight * item[i];
    item += length;
  }
  return sum;
}

}  // namespace

std::vector<float> centre_crop(const Photo& photo, std::int64_t side, double fraction) {
  const auto shorter = static_cast<std::int64_t>(static_cast<double>(side) / fraction);
  const auto windows = [&](std::int64_t size) {
    return middle_windows(size, size * shorter / std::min(photo.height, photo.width), side);
  };
  const std::vector<Window> columns = windows(photo.width);
  std::vector<float> crop;
  crop.reserve(side * side * kChannels);
  for (const Window& row : windows(photo.height)) {
    const std::vector<double> line = blend(photo.pixels, photo.width * kChannels, row);
    for (const Window& column : columns) {
      for (const double value : blend(line, kChannels, column)) {
        crop.push_back(static_cast<float>(std::clamp(value, 0.0, 255.0)));  // A cubic overshoots.
      }
    }
  }
  return crop;
}

}  // namespace classify
