// Resizing and sampling. ONNX has more conventions than `lt::interpolate`, so its filters are
// written here.

#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

/// One dimension of a resizing. Coordinates are in `f32`, as in other runtimes, since their
/// rounding decides which neighbour is the nearest.
struct AxisResize {
  std::int64_t axis;
  Dim length, count;
  Tensor scale;

  Tensor region{};  ///< The start and the end of the crop, as shares of the length.
};

Tensor real_of(const Dim& size) { return full({}, size).to(f32); }

/// Where each result lies in the input.
Tensor sources_of(const Call& call, const AxisResize& resize) {
  const auto& [axis, length, count, scale, region] = resize;
  const std::string mode = call.text("coordinate_transformation_mode",
                                     call.version() < 11 ? "asymmetric" : "half_pixel");
  const Tensor i = arange(count).to(f32);
  const Tensor gaps = real_of(max(count - 1, 1));
  const Tensor is_single = full({}, count) == 1;
  if (mode == "asymmetric") return i / scale;
  if (mode == "align_corners") return i * (length - 1) / gaps;
  if (mode == "tf_half_pixel_for_nn") return (i + 0.5) / scale;
  if (mode == "tf_crop_and_resize") {
    const Tensor span = (region[1] - region[0]) * (length - 1);
    return region[0] * (length - 1) + where(is_single, span / 2, i * span / gaps);
  }
  const Tensor centred = (i + 0.5) / scale - 0.5;
  if (mode == "half_pixel_symmetric")
    return centred + real_of(length) / 2 * (1 - count / (scale * length));
  return mode == "pytorch_half_pixel" ? where(is_single, 0, centred) : centred;
}

Tensor nearest_of(const Call& call, const Tensor& source, const Tensor& scale) {
  if (call.version() < 11) return where(scale < 1, ceil(source), floor(source));
  const std::string mode = call.text("nearest_mode");
  if (mode == "floor") return floor(source);
  if (mode == "ceil") return ceil(source);
  return mode == "round_prefer_ceil" ? floor(source + 0.5) : ceil(source - 0.5);
}

Tensor cubic_weight(const Tensor& d, double a) {
  return where(d <= 1, (d * (a + 2) - (a + 3)) * d * d + 1,
               where(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

Tensor filtered(const Call& call, const Tensor& x, const AxisResize& resize, const Tensor& source) {
  const std::int64_t axis = resize.axis;
  const auto at = [&](const Tensor& places) {
    return index_select(x, axis, clamp(places.flatten().to(i64), 0, resize.length - 1));
  };
  const std::string mode = call.text("mode", "nearest");
  if (mode == "nearest") return at(nearest_of(call, source, resize.scale));

  const bool antialias = call.flag("antialias");
  const Dim radius =
      Dim(mode == "cubic" ? 2 : 1) * (antialias ? resize.length / max(resize.count, 1) + 1 : 1);
  const Tensor places = floor(source).unsqueeze(1) + (arange(radius * 2) + (1 - radius));
  Tensor distance = abs(places - source.unsqueeze(1)).to(x.dtype());
  if (antialias) distance = distance * clamp(resize.scale, {}, 1);
  Tensor weights = mode == "cubic" ? cubic_weight(distance, call.real("cubic_coeff_a", -0.75))
                                   : relu(1 - distance);
  if (call.flag("exclude_outside"))
    weights = where((places >= 0) & (places < resize.length), weights, 0);
  if (antialias || call.flag("exclude_outside"))
    weights = weights / weights.sum(1, /*keepdim=*/true);
  if (antialias)
    return (at(places) * along(weights, axis, x.rank()))
        .unflatten(axis, places.shape())
        .sum(axis + 1);

  const auto term = [&](std::int64_t tap) {
    return at(places.select(1, tap)) * along(weights.select(1, tap), axis, x.rank());
  };
  Tensor total = term(0);
  for (std::int64_t tap = 1; tap < radius * 2; ++tap) total = total + term(tap);
  return total;
}

/// floor(length * scale).
Dim scaled_length(const Dim& length, const Number& scale) {
  constexpr std::int64_t kDenominator = 1024;
  if (scale.is_constant()) {
    if (!(scale.value() > 0)) fail(ErrorKind::value, "the scales must be positive");
    if (length.is_constant())
      return to_size(
          Number::of_real(static_cast<float>(length.value()) * static_cast<float>(scale.value())));
    if (const double numerator = scale.value() * kDenominator; numerator == std::floor(numerator))
      return length * to_size(Number::of_real(numerator)) / kDenominator;
  }
  return Dim::from((real_of(length) * scale.tensor(f32)).to(i64), INT64_MAX);
}

Numbers scales_of(const Call& call) {
  const std::size_t input = call.version() < 11 ? 1 : 2;
  if (call.has(input)) return call.numbers(input);
  Numbers scales;
  if (const Attribute* given = call.attribute("scales"))
    std::ranges::transform(given->reals, std::back_inserter(scales), Number::of_real);
  return scales;
}

/// Makes all the scales the least or the largest of them.
void keep_aspect_ratio(std::vector<AxisResize>& resizes, bool not_larger) {
  Tensor scale = resizes[0].scale;
  for (const AxisResize& resize : resizes)
    scale = not_larger ? minimum(scale, resize.scale) : maximum(scale, resize.scale);
  for (AxisResize& resize : resizes) {
    resize.scale = scale;
    resize.count = Dim::from((scale * resize.length + 0.5).to(i64), INT64_MAX);
  }
}

/// With `align_corners`, the standard's cases divide by the scaled length, and runtimes by that
/// rounded down.
void require_clear_corners(const Call& call, const AxisResize& resize, const Number& scale) {
  if (call.text("coordinate_transformation_mode") != "align_corners" || call.is_from_runtime() ||
      (scale.is_constant() && scale.value() == std::floor(scale.value())))
    return;
  refuse_unless_equal(resize.count,
                      Dim::from(ceil(resize.scale * resize.length).to(i64), INT64_MAX),
                      "with align_corners, implementations differ unless the scaled length is "
                      "whole: give sizes instead of scales");
}

std::vector<AxisResize> resizes_of(const Call& call) {
  const Tensor x = call[0];
  const Integers axes = call.integers("axes", axes_from(0, x.rank()));
  const Numbers scales = scales_of(call);
  const Shape sizes = scales.empty() ? call.counts(3) : Shape();
  require_length(scales.size() + sizes.size(), axes.size(), "the list of scales or sizes");
  const bool crops = call.text("coordinate_transformation_mode") == "tf_crop_and_resize";
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  const bool stretches = policy == "stretch" || sizes.empty();
  std::vector<AxisResize> resizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim length = x.dim(axes[i]);
    const bool stays = sizes.empty() ? scales[i].is_constant() && scales[i].value() == 1
                                     : surely_equal(sizes[i], length);
    if (stays && stretches && !crops) continue;
    resizes.push_back(
        {axis_in(axes[i], x.rank()), length,
         sizes.empty() ? scaled_length(length, scales[i]) : sizes[i],
         sizes.empty() ? scales[i].tensor(f32) : real_of(sizes[i]) / real_of(length)});
    if (sizes.empty()) require_clear_corners(call, resizes.back(), scales[i]);
    if (crops) resizes.back().region = call[1].to(f32).reshape({2, axes.size()}).select(1, i);
  }
  if (!stretches) keep_aspect_ratio(resizes, policy == "not_larger");
  return resizes;
}

Values resized(const Call& call) {
  const DType dtype = call[0].dtype();
  const bool rounds = call.text("mode", "nearest") != "nearest" && !is_floating(dtype);
  Tensor x = rounds ? call[0].to(f64) : widened(call[0]);
  Tensor is_outside = zeros({}, boolean);
  std::vector<AxisResize> resizes = resizes_of(call);
  // The last dimension is the dearest to gather along, so it goes first, while an enlarged tensor
  // is still small.
  std::ranges::reverse(resizes);
  for (const AxisResize& resize : resizes) {
    const Tensor source = sources_of(call, resize);
    x = filtered(call, x, resize, source);
    if (resize.region.defined())
      is_outside =
          is_outside | along((source < 0) | (source > resize.length - 1), resize.axis, x.rank());
  }
  if (is_outside.rank() > 0) x = where(is_outside, call.real("extrapolation_value", 0), x);
  if (rounds)
    x = clamp(round(x), detail::traits_of(dtype).lowest, detail::traits_of(dtype).highest);
  return x.to(dtype);
}

Values sampled(const Call& call) {
  const std::string mode = call.text("mode");
  Interpolation filter = mode == "nearest" ? Interpolation::nearest : Interpolation::bilinear;
  if (mode.ends_with("cubic")) filter = Interpolation::bicubic;
  GridPadding padding =
      call.text("padding_mode") == "border" ? GridPadding::border : GridPadding::zeros;
  if (call.text("padding_mode") == "reflection") padding = GridPadding::reflection;
  const DType dtype = call[0].dtype() == f64 ? f64 : f32;
  return grid_sample(call[0].to(dtype), call[1].to(dtype), filter, padding,
                     call.flag("align_corners"))
      .to(call[0].dtype());
}

Values affine_grid(const Call& call) {
  const Tensor theta = widened(call[0]);
  require_rank(theta, 3);
  const Shape sizes = call.counts(1);
  const std::int64_t rank = std::ssize(sizes) - 2;
  frontend::require_equal(theta.dim(1), rank, "theta must have a row for each spatial dimension");
  const auto column = [&](std::int64_t i) {
    return theta.select(2, i).reshape(
        joined(joined({theta.dim(0)}, std::vector<Dim>(rank, 1)), {rank}));
  };
  Tensor grid = column(rank);
  for (std::int64_t i = 0; i < rank; ++i) {
    const Dim& size = sizes[2 + i];
    const Tensor steps = (arange(size) * 2 + (1 - size)).to(theta.dtype()) /
                         (call.flag("align_corners") ? max(size - 1, 1) : size);
    grid = grid + along(steps, 1 + i, rank + 2) * column(rank - 1 - i);
  }
  return grid.to(call[0].dtype());
}

constexpr std::array kOperators = {
    Operator{"AffineGrid", affine_grid, "align_corners"},
    Operator{"GridSample", sampled,
             "align_corners mode=linear|bilinear|nearest|cubic|bicubic "
             "padding_mode=zeros|border|reflection"},
    Operator{
        "Resize", resized,
        "antialias axes cubic_coeff_a exclude_outside extrapolation_value "
        "mode=nearest|linear|cubic nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
        "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
        "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_"
        "corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize"},
    Operator{"Upsample", resized, "scales mode=nearest|linear|bilinear"},
};

}  // namespace

std::span<const Operator> resize_operators() { return kOperators; }

}  // namespace lt::onnx
