#include <array>

#include "ops/spatial.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::Relation;
using ops::require;

namespace {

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

  ir::Operation operation{.op = ops::Op::convolution, .value = groups};
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::int64_t least = i == 1 ? 0 : 1;
    if (count == 1) operation.strides.emplace_back(least);
    for (const std::int64_t number : ops::per_dimension(
             options[i], count, least, std::array{"stride", "padding", "dilation"}[i]))
      operation.strides.emplace_back(number);
  }
  const Shape input = {x.rank() == count + 2 ? x.dim(0) : 1, x.dim(-count - 1),
                       count == 2 ? x.dim(-2) : 1, x.dim(-1)};
  const Shape kernel = {weight.dim(0), weight.dim(1), count == 2 ? weight.dim(2) : 1,
                        weight.dim(-1)};
  for (std::size_t i = 0; i < 2; ++i) {
    require({Relation::at_most, 1, kernel[2 + i], "the kernel must not be empty"}, got);
    require({Relation::at_most, operation.strides[4 + i] * (kernel[2 + i] - 1) + 1,
             input[2 + i] + operation.strides[2 + i] * 2, "the kernel must fit the padded input"},
            got);
  }
  // Integers are exact in f64 as long as their sums stay below 2^53.
  const DType type = is_floating(x.dtype()) ? ir::arithmetic_type(x.dtype()) : f64;
  Expr result(operation,
              {Expr::of(x).to(type).reshaped(input), Expr::of(weight).to(type).reshaped(kernel)});
  if (bias) {
    ops::require_same_type(x, *bias);
    result = result + ops::per_channel(*bias, type, result.shape());
  }
  Shape shape = result.shape();
  if (count == 1) shape.erase(shape.begin() + 2);
  if (x.rank() == count + 1) shape.erase(shape.begin());
  return result.to(is_floating(x.dtype()) ? type : i64).reshaped(shape).tensor(x.dtype());
}

}  // namespace

Tensor conv1d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Ints& stride, const Ints& padding, const Ints& dilation, const Dim& groups) {
  const ops::Call call("conv1d", x);
  return convolve(1, x, weight, bias, {stride, padding, dilation}, groups);
}

Tensor conv2d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Ints& stride, const Ints& padding, const Ints& dilation, const Dim& groups) {
  const ops::Call call("conv2d", x);
  return convolve(2, x, weight, bias, {stride, padding, dilation}, groups);
}

}  // namespace lt
