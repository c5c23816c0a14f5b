#include <algorithm>
#include <array>
#include <bit>

#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/rearrangement.h"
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
      static_cast<std::uint64_t>(ir::product(std::span(weight.shape()).subspan(2)).max());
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

/// The arguments of a convolution over `count` spatial dimensions, transposed or not.
class Problem {
 public:
  Problem(std::int64_t count, const Tensor& x, const Tensor& weight,
          const std::array<Ints, 3>& options, const Dim& groups)
      : count_(count),
        x_(x),
        weight_(weight),
        settings_{Shape(ops::per_dimension(options[0], count, 1, "stride")),
                  Shape(ops::per_dimension(options[1], count, 0, "padding")),
                  Shape(ops::per_dimension(options[2], count, 1, "dilation")),
                  {}},
        groups_(groups) {
    ops::require_spatial(x, count);
    ops::reject_boolean(x.dtype());
    ops::require_same_type(x, weight);
    check({Relation::equal, weight.rank(), count + 2,
           "the weight must have two dimensions of channels, and then the kernel's"});
    check({Relation::at_most, 1, groups, "there must be a group"});
    check({Relation::equal, weight.dim(0) % groups, 0,
           "the groups must divide the weight's first dimension"});
    for (std::int64_t i = 0; i < count; ++i)
      check({Relation::at_most, 1, weight.dim(2 + i), "the kernel must not be empty"});
  }

  Tensor convolution(const std::optional<Tensor>& bias) const {
    const Expr x = batch(weight_.dim(1) * groups_);
    ir::ChannelsLastConvolution settings = settings_;
    for (std::int64_t i = 0; i < count_; ++i) {
      const Dim room = x.shape()[2 + i] + settings.padding[i] * 2;
      check({Relation::at_most, reach(i), room, "the kernel must fit the padded input"});
      settings.output.push_back(
          ir::window_count(room, weight_.dim(2 + i), settings.stride[i], settings.dilation[i]));
    }
    return convolved(settings, x, in_groups(weight_.shape()), weight_.dim(0), bias);
  }

  Tensor transposed(const std::optional<Tensor>& bias, const Ints& output_padding) const {
    ops::require_real(x_);
    const auto extra = ops::per_dimension(output_padding, count_, 0, "output padding");
    const Expr x = batch(weight_.dim(0));
    ir::ChannelsLastConvolution settings = settings_;
    settings.transposed = true;
    Shape sizes = weight_.shape();
    for (std::int64_t i = 0; i < count_; ++i) {
      const Dim& stride = settings.stride[i];
      const Dim& positions = x.shape()[2 + i];
      check({Relation::at_most, extra[i] + 1, max(stride, settings.dilation[i]),
             "the output padding must be below the stride or the dilation"});
      settings.output.push_back((positions - 1) * stride + reach(i) - settings.padding[i] * 2 +
                                extra[i]);
      check({Relation::at_most, 1, min(positions, settings.output.back()),
             "the input and the result must not be empty"});
      sizes[2 + i] = ir::settled(sizes[2 + i]);
    }
    return convolved(settings, x, ir::transposed(in_groups(sizes), 1, 2), weight_.dim(1) * groups_,
                     bias);
  }

 private:
  void check(const ir::SizeCheck& condition) const {
    require(condition, [&] {
      return describe(x_) + " and " + describe(weight_) + " in " + to_string(groups_) + " groups";
    });
  }

  /// How many positions the dilated kernel spans.
  Dim reach(std::int64_t i) const { return settings_.dilation[i] * (weight_.dim(2 + i) - 1) + 1; }

  /// The input with a batch. It must have so many channels.
  Expr batch(const Dim& channels) const {
    check({Relation::equal, x_.dim(-count_ - 1), channels, "the channels must match the weight"});
    Shape shape = x_.shape();
    if (x_.rank() == count_ + 1) shape.insert(shape.begin(), 1);
    return expr_of(x_).reshaped(shape);
  }

  /// The weight's layout, with its first dimension split into the groups and their channels.
  ir::Layout in_groups(Shape sizes) const {
    sizes[0] = sizes[0] / groups_;
    sizes.insert(sizes.begin(), groups_);
    return ir::row_major(sizes);
  }

  /// `filters` is the view of the weight that the primitive takes.
  Tensor convolved(const ir::ChannelsLastConvolution& settings, const Expr& x,
                   const ir::Layout& filters, const Dim& channels,
                   const std::optional<Tensor>& bias) const {
    const ir::Operation operation(prim::channels_last_convolution, settings);
    const DType type = is_floating(x.dtype()) ? arithmetic_type(x.dtype()) : x.dtype();
    const Expr pixels = ir::with_axis_moved(x.to(type), 1, count_ + 1);
    const Expr weight = expr_of(weight_).to(type).viewed(filters);
    Expr sums = is_floating(type) ? Expr(operation, {pixels, weight})
                                  : convolve_integers(operation, pixels, weight);
    Shape shape = sums.shape();
    shape.back() = channels;
    sums = ir::with_axis_moved(sums.reshaped(shape), count_ + 1, 1);
    if (bias) {
      ops::require_same_type(x_, *bias);
      sums = sums + ops::per_channel(*bias, sums.dtype(), sums.shape());
    }
    shape = sums.shape();
    if (x_.rank() == count_ + 1) shape.erase(shape.begin());
    return to_tensor(sums.reshaped(shape), x_.dtype());
  }

  std::int64_t count_;
  Tensor x_, weight_;
  ir::ChannelsLastConvolution settings_;
  Dim groups_;
};

}  // namespace

Tensor conv1d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Ints& stride, const Ints& padding, const Ints& dilation, const Dim& groups) {
  const ops::OpScope scope("conv1d", x);
  return Problem(1, x, weight, {stride, padding, dilation}, groups).convolution(bias);
}

Tensor conv2d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Ints& stride, const Ints& padding, const Ints& dilation, const Dim& groups) {
  const ops::OpScope scope("conv2d", x);
  return Problem(2, x, weight, {stride, padding, dilation}, groups).convolution(bias);
}

Tensor conv3d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Ints& stride, const Ints& padding, const Ints& dilation, const Dim& groups) {
  const ops::OpScope scope("conv3d", x);
  return Problem(3, x, weight, {stride, padding, dilation}, groups).convolution(bias);
}

Tensor conv_transpose1d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Ints& stride, const Ints& padding, const Ints& output_padding,
                        const Dim& groups, const Ints& dilation) {
  const ops::OpScope scope("conv_transpose1d", x);
  return Problem(1, x, weight, {stride, padding, dilation}, groups)
      .transposed(bias, output_padding);
}

Tensor conv_transpose2d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Ints& stride, const Ints& padding, const Ints& output_padding,
                        const Dim& groups, const Ints& dilation) {
  const ops::OpScope scope("conv_transpose2d", x);
  return Problem(2, x, weight, {stride, padding, dilation}, groups)
      .transposed(bias, output_padding);
}

Tensor conv_transpose3d(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Ints& stride, const Ints& padding, const Ints& output_padding,
                        const Dim& groups, const Ints& dilation) {
  const ops::OpScope scope("conv_transpose3d", x);
  return Problem(3, x, weight, {stride, padding, dilation}, groups)
      .transposed(bias, output_padding);
}

}  // namespace lt
