#include "onnx/operators/integer_products.h"

#include "onnx/operators/common.h"
#include "onnx/operators/windows.h"

namespace lt::onnx {
namespace {

constexpr std::int64_t kLargestTerm = std::int64_t{255} * 255;
/// So many terms cannot overflow `i32`, or be rounded in `f32`.
constexpr std::int64_t kMostIntegerTerms = INT32_MAX / kLargestTerm;
constexpr std::int64_t kMostRealTerms = (1 << 24) / kLargestTerm;

Tensor sums_along(const Tensor& x, std::int64_t axis) {
  return sum(x.to(i32), axis, /*keepdim=*/true).to(i32);
}

/// `(a - a_zero) @ (b - b_zero)`, multiplied out so that the kernel gets bytes. The sums of a
/// constant operand are computed only once.
Tensor centred_product(const Tensor& a, const std::optional<Tensor>& a_zero, const Tensor& b,
                       const std::optional<Tensor>& b_zero) {
  Tensor result = int_mm(a, b);
  if (a_zero) {
    const Tensor columns =
        b_zero ? sums_along(b, -2) - b_zero->to(i32) * b.dim(-2) : sums_along(b, -2);
    result = result - a_zero->to(i32) * columns;
  }
  return b_zero ? result - sums_along(a, -1) * b_zero->to(i32) : result;
}

void require_uniform(const QuantizedTensor& x, std::int64_t dimension) {
  if (!x.is_uniform_along(dimension))
    fail(ErrorKind::shape,
         "the terms of a sum must share a scale and a zero point, but the codes " +
             to_string(x.codes.shape()) + " have several along dimension " +
             std::to_string(axis_in(dimension, x.codes.rank())));
}

/// A vector becomes a matrix with a size of 1 at `axis`.
QuantizedTensor as_matrix(QuantizedTensor x, std::int64_t axis) {
  require_rank(x.codes, 1, max_rank);
  if (x.codes.rank() > 1) return x;
  x.codes = x.codes.unsqueeze(axis);
  x.scale = x.scale.unsqueeze(axis);
  if (x.zero) x.zero = x.zero->unsqueeze(axis);
  return x;
}

Tensor product_of(const QuantizedTensor& first, const QuantizedTensor& second, bool is_scaled) {
  const QuantizedTensor a = as_matrix(first, 0);
  const QuantizedTensor b = as_matrix(second, 1);
  require_uniform(a, -1);
  require_uniform(b, -2);
  Tensor result = centred_product(a.codes, a.zero, b.codes, b.zero);
  if (is_scaled) result = result.to(f32) * (a.scale.to(f32) * b.scale.to(f32));
  if (first.codes.rank() == 1) result = result.select(-2, 0);
  return second.codes.rank() == 1 ? result.select(-1, 0) : result;
}

/// Half types are left out, since `DequantizeLinear` rounds each operand to them.
bool suits_integer_kernel(const QuantizedTensor& x) {
  return size_of(x.codes.dtype()) == 1 && x.block == 0 && x.dtype == f32 &&
         (!x.zero || x.zero->dtype() == x.codes.dtype());
}

bool is_uniform_from(const QuantizedTensor& x, std::int64_t first) {
  return std::ranges::all_of(axes_from(first, x.codes.rank()),
                             [&](std::int64_t axis) { return x.is_uniform_along(axis); });
}

/// Each filter then makes a product of a single row, which would leave the kernel's tiles empty.
bool is_depthwise(const Call& call, const Tensor& weight) {
  return call.integer("group", 1) > 1 && surely_equal(weight.dim(1), 1);
}

/// [batch, groups, terms, windows]: the codes that each window of each group covers.
Tensor windows_as_columns(const QuantizedTensor& x, const Windows& windows, const Dim& groups,
                          Shape& output) {
  const auto is_none = [](const Dim& amount) { return surely_equal(amount, 0); };
  Tensor image = x.codes;
  if (!std::ranges::all_of(joined(windows.before, windows.after), is_none)) {
    // The padding is the code for 0.
    image = padded(x.zero ? image ^ *x.zero : image, windows.before, windows.after);
    if (x.zero) image = (image ^ *x.zero).to(x.codes.dtype());
  }
  const std::int64_t rank = image.rank();
  const Tensor taps = windows.unfolded(image);
  output = part_of(taps.shape(), 2, rank);
  Integers order = axes_from(0, taps.rank());
  std::rotate(order.begin() + 2, order.begin() + rank, order.end());
  return taps.permute(order).reshape(
      {image.dim(0), groups, image.dim(1) / groups * product(windows.kernel), product(output)});
}

}  // namespace

Tensor integer_product(const QuantizedTensor& a, const QuantizedTensor& b) {
  return product_of(a, b, /*is_scaled=*/false);
}

Tensor scaled_integer_product(const QuantizedTensor& a, const QuantizedTensor& b) {
  return product_of(a, b, /*is_scaled=*/true);
}

Tensor integer_convolution(const Call& call, const QuantizedTensor& x,
                           const QuantizedTensor& weight) {
  const Shape image = image_of(x.codes);
  require_rank(weight.codes, x.codes.rank());
  for (std::int64_t axis = 0; axis < x.codes.rank(); ++axis) {
    require_uniform(x, axis);
    if (axis > 0) require_uniform(weight, axis);
  }
  const Dim filters = weight.codes.dim(0);
  const Dim terms = product(weight.codes.shape(), 1);
  if (is_depthwise(call, weight.codes) && terms.max() <= kMostRealTerms)
    return convolved(call, x.centred().to(f32), weight.centred().to(f32), {}).to(i32);

  const std::int64_t groups = call.integer("group", 1);
  if (groups < 1)
    fail(ErrorKind::value, "the group must be positive, but got " + std::to_string(groups));
  frontend::require_equal(x.codes.dim(1), weight.codes.dim(1) * groups,
                          "the input must have the channels of all groups of the weight");
  const Integers sizes = weight.codes.sizes();
  Shape output;
  const Tensor columns =
      windows_as_columns(x, Windows(call, {sizes.begin() + 2, sizes.end()}, image), groups, output);
  std::optional<Tensor> weight_zero;
  if (weight.zero)
    weight_zero = weight.zero->flatten().expand({filters}).reshape({groups, filters / groups, 1});
  return centred_product(weight.codes.reshape({groups, filters / groups, terms}), weight_zero,
                         columns, x.zero ? std::optional(x.zero->reshape({})) : std::nullopt)
      .reshape(joined({x.codes.dim(0), filters}, output));
}

std::optional<Tensor> product_of_codes(const Call& call) {
  const auto& first = call.value(0).quantized;
  const auto& second = call.value(1).quantized;
  const Tensor x = call[0];
  if (!second || second->codes.rank() < 2 || x.rank() < 1 || x.dtype() != second->dtype) return {};
  const bool transposes_x = call.flag("transA") && x.rank() > 1;
  const QuantizedTensor b = call.flag("transB") ? second->transposed() : *second;
  if (first && suits_integer_kernel(*first) && suits_integer_kernel(b)) {
    const QuantizedTensor a = transposes_x ? first->transposed() : *first;
    const std::int64_t most_terms = std::min(a.codes.dim(-1).max(), b.codes.dim(-2).max());
    if (a.is_uniform_along(-1) && b.is_uniform_along(-2) && most_terms <= kMostIntegerTerms)
      return scaled_integer_product(a, b);
  }
  const std::optional<Quantized> weight = b.transposed().packed(call.model());
  if (!weight || !is_floating(x.dtype()) || x.dtype() == f64) return {};
  return linear(widened(transposes_x ? x.transpose(-1, -2) : x), *weight);
}

std::optional<Tensor> convolution_of_codes(const Call& call) {
  const auto& x = call.value(0).quantized;
  const auto& weight = call.value(1).quantized;
  if (!x || !weight || !suits_integer_kernel(*x) || !suits_integer_kernel(*weight) ||
      weight->codes.rank() < 3 || !is_uniform_from(*x, 0) || !is_uniform_from(*weight, 1) ||
      product(weight->codes.shape(), 1).max() > kMostIntegerTerms ||
      is_depthwise(call, weight->codes))
    return {};
  const Tensor sums = integer_convolution(call, *x, *weight);
  return sums.to(f32) * (x->scale.to(f32) * along(weight->scale.to(f32), 1, sums.rank()));
}

}  // namespace lt::onnx
