#pragma once

// Operators on signals and images: [batch, channels, ...], or without the batch.

#include <lt/tensor.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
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

/// The same for real numbers.
class Reals : public std::vector<double> {
 public:
  Reals() = default;
  Reals(std::nullopt_t /*none*/) {}
  template <std::convertible_to<Real> T>
  Reals(T all) : vector{Real(all).value()} {}
  Reals(std::initializer_list<double> each) : vector(each) {}
  Reals(std::vector<double> each) : vector(std::move(each)) {}
};

enum class Interpolation : std::uint8_t {
  nearest,
  bilinear,
  linear,
  trilinear,
  bicubic,
  nearest_exact,
  area
};
/// What `grid_sample` finds outside the image.
enum class GridPadding : std::uint8_t { zeros, border, reflection };

LT_API Tensor conv1d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
                     const Ints& stride = 1, const Ints& padding = 0, const Ints& dilation = 1,
                     const Dim& groups = 1);
LT_API Tensor conv2d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
                     const Ints& stride = 1, const Ints& padding = 0, const Ints& dilation = 1,
                     const Dim& groups = 1);
LT_API Tensor conv3d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
                     const Ints& stride = 1, const Ints& padding = 0, const Ints& dilation = 1,
                     const Dim& groups = 1);
/// `weight` is [in, out / groups, kernel...].
LT_API Tensor conv_transpose1d(const Input& x, const Tensor& weight,
                               const std::optional<Tensor>& bias = {}, const Ints& stride = 1,
                               const Ints& padding = 0, const Ints& output_padding = 0,
                               const Dim& groups = 1, const Ints& dilation = 1);
LT_API Tensor conv_transpose2d(const Input& x, const Tensor& weight,
                               const std::optional<Tensor>& bias = {}, const Ints& stride = 1,
                               const Ints& padding = 0, const Ints& output_padding = 0,
                               const Dim& groups = 1, const Ints& dilation = 1);
LT_API Tensor conv_transpose3d(const Input& x, const Tensor& weight,
                               const std::optional<Tensor>& bias = {}, const Ints& stride = 1,
                               const Ints& padding = 0, const Ints& output_padding = 0,
                               const Dim& groups = 1, const Ints& dilation = 1);

/// Without a stride, the windows lie side by side.
LT_API Tensor max_pool1d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, const Ints& dilation = 1, Flag ceil_mode = false);
LT_API Tensor max_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, const Ints& dilation = 1, Flag ceil_mode = false);
LT_API Tensor max_pool3d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, const Ints& dilation = 1, Flag ceil_mode = false);
LT_API Tensor avg_pool1d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, Flag ceil_mode = false,
                         Flag count_include_pad = true);
LT_API Tensor avg_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, Flag ceil_mode = false,
                         Flag count_include_pad = true);
LT_API Tensor avg_pool3d(const Input& x, const Ints& kernel_size, const Ints& stride = {},
                         const Ints& padding = 0, Flag ceil_mode = false,
                         Flag count_include_pad = true);
LT_API Tensor adaptive_avg_pool1d(const Input& x, const Ints& output_size);
LT_API Tensor adaptive_avg_pool2d(const Input& x, const Ints& output_size);
LT_API Tensor adaptive_avg_pool3d(const Input& x, const Ints& output_size);
LT_API Tensor adaptive_max_pool2d(const Input& x, const Ints& output_size);

/// `x` has a batch. Either `size` or `scale_factor` has a number for each dimension after the
/// channels. With `antialias`, a bilinear or bicubic filter widens as the image shrinks.
LT_API Tensor interpolate(const Input& x, const Shape& size,
                          Interpolation mode = Interpolation::nearest,
                          std::optional<Flag> align_corners = {}, const Reals& scale_factor = {},
                          Flag antialias = false);
/// Samples [batch, channels, h, w] at the points of `grid`, which is [batch, h', w', 2] and has x
/// before y, each from -1 to 1. Likewise with three dimensions, where `bicubic` is not possible.
LT_API Tensor grid_sample(const Input& x, const Tensor& grid,
                          Interpolation mode = Interpolation::bilinear,
                          GridPadding padding_mode = GridPadding::zeros,
                          Flag align_corners = false);

}  // namespace lt
