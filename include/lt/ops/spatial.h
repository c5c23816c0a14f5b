#pragma once

// Operators on signals and images: [batch, channels, ...], or without the batch.

#include <lt/tensor.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

namespace lt {

/// One number for each spatial dimension, or one for all of them.
class Ints : public std::vector<std::int64_t> {
 public:
  Ints() = default;
  Ints(std::nullopt_t /*none*/) {}
  template <Integer T>
  Ints(T all) : vector{detail::to_int64(all)} {}
  Ints(std::initializer_list<std::int64_t> each) : vector(each) {}
  template <Integer T>
  Ints(const std::vector<T>& each) {
    for (const T one : each) push_back(detail::to_int64(one));
  }
};

enum class Interpolation : std::uint8_t { nearest, bilinear };

LT_API Tensor conv1d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
                     const Ints& stride = 1, const Ints& padding = 0, const Ints& dilation = 1,
                     const Dim& groups = 1);
LT_API Tensor conv2d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
                     const Ints& stride = 1, const Ints& padding = 0, const Ints& dilation = 1,
                     const Dim& groups = 1);
/// Without a stride, the windows lie side by side.
LT_API Tensor max_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, const Ints& dilation = 1, Flag ceil_mode = false);
LT_API Tensor avg_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, Flag ceil_mode = false,
                         Flag count_include_pad = true);
LT_API Tensor adaptive_avg_pool2d(const Input& x, const Ints& output_size);
/// `x` has a batch, and `size` a number for each dimension after the channels.
LT_API Tensor interpolate(const Input& x, const Shape& size,
                          Interpolation mode = Interpolation::nearest,
                          std::optional<Flag> align_corners = {});

}  // namespace lt
