#include <algorithm>
#include <array>
#include <bit>

#include "ir/primitives/products.h"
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

/// In the type of the sums. Both operands have two spatial dimensions.
Expr convolve_images(const ir::Convolution& settings, const Expr& x, const Expr& weight) {
  const ir::Operation operation(prim::convolution, settings);
  if (!is_floating(x.dtype())) return convolve_integers(operation, x, weight);
  const DType type = arithmetic_type(x.dtype());
  return {operation, {x.to(type), weight.to(type)}};
}

/// `settings` has an entry for each spatial dimension. One is run as two, with a height of 1. With
/// three, each plane of the result is an image whose channels are all the planes under the kernel.
Expr convolve_batch(ir::Convolution settings, const Expr& x, const Expr& weight) {
  const Shape& in = x.shape();
  const Shape& kernel = weight.shape();
  if (x.rank() == 4) return convolve_images(settings, x, weight);
  if (x.rank() == 3) {
    const Expr rows = convolve_images({{1, settings.stride[0]},
                                       {0, settings.padding[0]},
                                       {1, settings.dilation[0]},
                                       settings.groups},
                                      x.reshaped({in[0], in[1], 1, in[2]}),
                                      weight.reshaped({kernel[0], kernel[1], 1, kernel[2]}));
    return rows.reshaped({in[0], kernel[0], rows.shape()[3]});
  }
  const Expr padded = ir::padded(x, 2, settings.padding[0], in[2] + settings.padding[0] * 2, 0);
  const Dim planes =
      ir::window_count(padded.shape()[2], kernel[2], settings.stride[0], settings.dilation[0]);
  const std::vector<Dim> step = ir::row_major(padded.shape()).strides;
  const Expr stacks = padded.viewed(
      {{in[0], planes, in[1], kernel[2], in[3], in[4]},
       {step[0], step[2] * settings.stride[0], step[1], step[2] * settings.dilation[0], step[3], 1},
       0});
  for (std::vector<Dim>* list : {&settings.stride, &settings.padding, &settings.dilation})
    list->erase(list->begin());
  const Expr images =
      convolve_images(settings, stacks.reshaped({in[0] * planes, in[1] * kernel[2], in[3], in[4]}),
                      weight.reshaped({kernel[0], kernel[1] * kernel[2], kernel[3], kernel[4]}));
  return images.reshaped({in[0], planes, kernel[0], images.shape()[2], images.shape()[3]})
      .transposed(1, 2);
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
                  Shape(ops::per_dimension(options[2], count, 1, "dilation")), groups} {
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
    const Expr x = batch(weight_.dim(1) * settings_.groups);
    for (std::int64_t i = 0; i < count_; ++i)
      check({Relation::at_most, reach(i), x.shape()[2 + i] + settings_.padding[i] * 2,
             "the kernel must fit the padded input"});
    return finished(convolve_batch(settings_, x, expr_of(weight_)), bias);
  }

  /// A product gives each tap's contribution from each position. Those are then added up along one
  /// dimension at a time.
  Tensor transposed(const std::optional<Tensor>& bias, const Ints& output_padding) const {
    ops::require_real(x_);
    const auto extra = ops::per_dimension(output_padding, count_, 0, "output padding");
    const Expr x = batch(weight_.dim(0)).to(arithmetic_type(x_.dtype()));
    const Dim& groups = settings_.groups;
    const Dim depth = weight_.dim(0) / groups;
    const Shape kernel =
        ir::settled(Shape(std::vector(weight_.shape().begin() + 2, weight_.shape().end())));
    const std::span positions = std::span(x.shape()).subspan(2);
    const Dim rows = weight_.dim(1) * ir::product(kernel);
    const Expr filters = ops::widened(weight_).reshaped({groups, depth, rows}).matrix_transposed();
    Shape shape = {x.shape()[0], weight_.dim(1) * groups};
    shape.insert(shape.end(), kernel.begin(), kernel.end());
    shape.insert(shape.end(), positions.begin(), positions.end());
    Expr sums = apply(prim::matmul, filters.broadcast({shape[0], groups, rows, depth}),
                      x.reshaped({shape[0], groups, depth, ir::product(positions)}))
                    .reshaped(shape);
    for (std::int64_t i = count_; i-- > 0;) {
      const Dim& stride = settings_.stride[i];
      check({Relation::at_most, extra[i] + 1, max(stride, settings_.dilation[i]),
             "the output padding must be below the stride or the dilation"});
      const Dim length =
          (positions[i] - 1) * stride + reach(i) - settings_.padding[i] * 2 + extra[i];
      check({Relation::at_most, 1, min(positions[i], length),
             "the input and the result must not be empty"});
      // The taps of this dimension are at 2 + i, and its positions at 3 + 2i.
      const Expr pairs = moved(moved(sums, 3 + 2 * i, sums.rank() - 1), 2 + i, sums.rank() - 2);
      sums =
          overlap_added(pairs, stride, settings_.dilation[i].value(), settings_.padding[i], length);
      sums = moved(sums, sums.rank() - 1, 2 + 2 * i);
    }
    return finished(sums, bias);
  }

 private:
  /// With one dimension in another place, and the others in their order.
  static Expr moved(const Expr& x, std::int64_t from, std::int64_t to) {
    ir::Layout layout = ir::row_major(x.shape());
    for (const std::int64_t step = from < to ? 1 : -1; from != to; from += step)
      layout = ir::transposed(std::move(layout), from, from + step);
    return x.viewed(std::move(layout));
  }

  void check(const ir::SizeCheck& condition) const {
    require(condition, [&] {
      return describe(x_) + " and " + describe(weight_) + " in " + to_string(settings_.groups) +
             " groups";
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

  Tensor finished(Expr sums, const std::optional<Tensor>& bias) const {
    if (bias) {
      ops::require_same_type(x_, *bias);
      sums = sums + ops::per_channel(*bias, sums.dtype(), sums.shape());
    }
    Shape shape = sums.shape();
    if (x_.rank() == count_ + 1) shape.erase(shape.begin());
    return to_tensor(sums.reshaped(shape), x_.dtype());
  }

  std::int64_t count_;
  Tensor x_, weight_;
  ir::Convolution settings_;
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
