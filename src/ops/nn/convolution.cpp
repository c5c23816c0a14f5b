#include <algorithm>
#include <array>
#include <bit>

#include "ir/primitives/products.h"
#include "ops/nn/spatial.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::Relation;
using ops::require;
using ops::to_tensor;

namespace {

/// In `i64`, with the low bits that the operands' type has. The kernels take only reals, and `f64`
/// is exact below 2^53. So integers are cut into digits that are short enough for that, and
/// multiplied as by hand.
Expr convolve_integers(const ir::Operation& operation, const Expr& x, const Expr& weight) {
  const auto terms =
      static_cast<std::uint64_t>(ir::product(std::span(weight.shape()).subspan(1)).max());
  const int bits = std::max((53 - static_cast<int>(std::bit_width(terms))) / 2, 4);
  const auto width = static_cast<int>(8 * size_of(x.dtype()));
  const auto digit = [&](const Expr& number, int shift) {
    if (width <= bits) return number.to(f64);
    const Expr wide = number.to(i64);
    return (apply(prim::shr, wide, wide.like(shift)) & wide.like((1 << bits) - 1)).to(f64);
  };
  const auto product = [&](int i, int j) {
    const Expr sums = Expr(operation, {digit(x, i), digit(weight, j)}).to(i64);
    return i + j == 0 ? sums : apply(prim::shl, sums, sums.like(i + j));
  };
  Expr total = product(0, 0);
  for (int shift = bits; shift < width; shift += bits) {
    for (int i = 0; i <= shift; i += bits) total = total + product(i, shift - i);
  }
  return total;
}

/// Over `count` spatial dimensions. One is run as two, with a height of 1.
Tensor convolve(std::int64_t count, const Tensor& x, const Tensor& weight,
                const std::optional<Tensor>& bias, const std::array<Ints, 3>& options,
                const Dim& groups) {
  ops::require_spatial(x, count);
  ops::reject_boolean(x.dtype());
  ops::require_same_type(x, weight);
  const auto got = [&] {
    return describe(x) + " and " + describe(weight) + " in " + to_string(groups) + " groups";
  };
  require({Relation::equal, weight.rank(), count + 2,
           "the weight must be [out, in / groups, kernel...]"},
          got);
  require({Relation::at_most, 1, groups, "there must be a group"}, got);
  require(
      {Relation::equal, weight.dim(0) % groups, 0, "the groups must divide the output channels"},
      got);
  require({Relation::equal, x.dim(-count - 1), weight.dim(1) * groups,
           "the channels must match the weight"},
          got);

  const auto in_both = [&](const Ints& given, std::int64_t least, const std::string& name) {
    Shape numbers = ops::per_dimension(given, count, least, name);
    if (count == 1) numbers.insert(numbers.begin(), least);
    return numbers;
  };
  const ir::Convolution settings{in_both(options[0], 1, "stride"),
                                 in_both(options[1], 0, "padding"),
                                 in_both(options[2], 1, "dilation"), groups};
  const ir::Operation operation(prim::convolution, settings);
  const Shape input = {x.rank() == count + 2 ? x.dim(0) : 1, x.dim(-count - 1),
                       count == 2 ? x.dim(-2) : 1, x.dim(-1)};
  const Shape kernel = {weight.dim(0), weight.dim(1), count == 2 ? weight.dim(2) : 1,
                        weight.dim(-1)};
  for (std::size_t i = 0; i < 2; ++i) {
    require({Relation::at_most, 1, kernel[2 + i], "the kernel must not be empty"}, got);
    require({Relation::at_most, settings.dilation[i] * (kernel[2 + i] - 1) + 1,
             input[2 + i] + settings.padding[i] * 2, "the kernel must fit the padded input"},
            got);
  }
  const Expr images = expr_of(x).reshaped(input);
  const Expr filters = expr_of(weight).reshaped(kernel);
  const DType type = is_floating(x.dtype()) ? arithmetic_type(x.dtype()) : i64;
  Expr result = type == i64 ? convolve_integers(operation, images, filters)
                            : Expr(operation, {images.to(type), filters.to(type)});
  if (bias) {
    ops::require_same_type(x, *bias);
    result = result + ops::per_channel(*bias, type, result.shape());
  }
  Shape shape = result.shape();
  if (count == 1) shape.erase(shape.begin() + 2);
  if (x.rank() == count + 1) shape.erase(shape.begin());
  return to_tensor(result.reshaped(shape), x.dtype());
}

}  // namespace

Tensor conv1d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Ints& stride, const Ints& padding, const Ints& dilation, const Dim& groups) {
  const ops::OpScope scope("conv1d", x);
  return convolve(1, x, weight, bias, {stride, padding, dilation}, groups);
}

Tensor conv2d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Ints& stride, const Ints& padding, const Ints& dilation, const Dim& groups) {
  const ops::OpScope scope("conv2d", x);
  return convolve(2, x, weight, bias, {stride, padding, dilation}, groups);
}

}  // namespace lt
