#include "ir/primitives/nn/convolution.h"

#include <numeric>

#include "ir/primitives/products.h"
#include "ir/primitives/rearrangement.h"
#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

TensorType convolution_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 2 && is_real(operands[0]->dtype) &&
             operands[0]->dtype == operands[1]->dtype && operands[0]->shape.size() == 4 &&
             operands[1]->shape.size() == 4,
         "a convolution takes two real operands of rank 4");
  const auto& [stride, padding, dilation, groups] = operation.as<Convolution>();
  const Shape& weight = operands[1]->shape;
  TensorType result = *operands[0];
  result.shape[1] = weight[0];
  for (std::size_t i = 0; i < 2; ++i) {
    Dim& size = result.shape[2 + i];
    size = window_count(size + padding.at(i) * 2, weight[2 + i], stride.at(i), dilation.at(i));
  }
  return result;
}

/// The product of each group's filters with its matrix of patches.
std::optional<Expr> define_convolution(const Operation& operation, Operands in) {
  const auto& [stride, padding, dilation, groups] = operation.as<Convolution>();
  const Shape& input = in[0].shape();
  const Shape& weight = in[1].shape();
  const Shape& result = operation.type.shape;
  const Shape room = {input[0], input[1], input[2] + padding[0] * 2, input[3] + padding[1] * 2};
  const std::vector<Dim> step = row_major(room).strides;
  const Expr padded({prim::write, Strides{step, padding[0] * step[2] + padding[1]}},
                    {Expr::literal(0, in[0].dtype(), room), in[0]});
  const Expr patches =
      padded.viewed({{input[0], groups, weight[1], weight[2], weight[3], result[2], result[3]},
                     {step[0], step[1] * weight[1], step[1], step[2] * dilation[0], dilation[1],
                      step[2] * stride[0], stride[1]},
                     0});
  const Dim depth = weight[1] * weight[2] * weight[3];
  const Dim filters = weight[0] / groups;
  return apply(
             prim::matmul,
             in[1].viewed({{input[0], groups, filters, depth}, {0, filters * depth, depth, 1}, 0}),
             patches.reshaped({input[0], groups, depth, result[2] * result[3]}))
      .reshaped(result);
}

double convolution_flops(OperandSizes sizes, double results) {
  const std::vector<double>& weight = sizes[1];
  return 2 * results * weight[1] * weight[2] * weight[3];
}

TensorType channels_last_rule(const Operation& operation, OperandTypes operands) {
  const std::vector<Dim>& output = operation.as<ChannelsLastConvolution>().output;
  ensure(operands.size() == 2 && is_real(operands[0]->dtype) &&
             operands[0]->dtype == operands[1]->dtype &&
             operands[0]->shape.size() == output.size() + 2 &&
             operands[1]->shape.size() == output.size() + 3,
         "a convolution's operands do not fit its dimensions");
  TensorType result = *operands[0];
  std::ranges::copy(output, result.shape.begin() + 1);
  result.shape.back() = operands[1]->shape[0] * operands[1]->shape[1];
  return result;
}

/// With the channels first, as in PyTorch. `settings` has an entry for each spatial dimension. One
/// is run as two, with a height of 1. With three, each plane of the result is an image whose
/// channels are all the planes under the kernel.
Expr convolved(Convolution settings, const Expr& x, const Expr& weight) {
  const Shape& in = x.shape();
  const Shape& kernel = weight.shape();
  if (x.rank() == 4) return {{prim::convolution, settings}, {x, weight}};
  if (x.rank() == 3) {
    const Expr rows = convolved({{1, settings.stride[0]},
                                 {0, settings.padding[0]},
                                 {1, settings.dilation[0]},
                                 settings.groups},
                                x.reshaped({in[0], in[1], 1, in[2]}),
                                weight.reshaped({kernel[0], kernel[1], 1, kernel[2]}));
    return rows.reshaped({in[0], kernel[0], rows.shape()[3]});
  }
  const Expr deeper = padded(x, 2, settings.padding[0], in[2] + settings.padding[0] * 2, 0);
  const Dim planes =
      window_count(deeper.shape()[2], kernel[2], settings.stride[0], settings.dilation[0]);
  const std::vector<Dim> step = row_major(deeper.shape()).strides;
  const Expr stacks = deeper.viewed(
      {{in[0], planes, in[1], kernel[2], in[3], in[4]},
       {step[0], step[2] * settings.stride[0], step[1], step[2] * settings.dilation[0], step[3], 1},
       0});
  for (std::vector<Dim>* list : {&settings.stride, &settings.padding, &settings.dilation})
    list->erase(list->begin());
  const Expr images =
      convolved(settings, stacks.reshaped({in[0] * planes, in[1] * kernel[2], in[3], in[4]}),
                weight.reshaped({kernel[0], kernel[1] * kernel[2], kernel[3], kernel[4]}));
  return images.reshaped({in[0], planes, kernel[0], images.shape()[2], images.shape()[3]})
      .transposed(1, 2);
}

/// With the channels first. A product gives each tap's contribution from each position, and those
/// are then added up along one dimension at a time.
Expr transposed_convolved(const ChannelsLastConvolution& settings, const Expr& x,
                          const Expr& weight) {
  const Dim& groups = weight.shape()[0];
  const Dim& depth = weight.shape()[2];
  const std::span kernel = std::span(weight.shape()).subspan(3);
  const std::span positions = std::span(x.shape()).subspan(2);
  const Dim rows = weight.shape()[1] * product(kernel);
  const Expr filters = weight.transposed(1, 2).reshaped({groups, depth, rows}).matrix_transposed();
  Shape shape = {x.shape()[0], groups * weight.shape()[1]};
  shape.insert(shape.end(), kernel.begin(), kernel.end());
  shape.insert(shape.end(), positions.begin(), positions.end());
  Expr sums = apply(prim::matmul, filters.broadcast({shape[0], groups, rows, depth}),
                    x.reshaped({shape[0], groups, depth, product(positions)}))
                  .reshaped(shape);
  for (std::int64_t i = std::ssize(kernel); i-- > 0;) {
    // The taps of this dimension are at 2 + i, and its positions at 3 + 2i.
    const Expr pairs =
        with_axis_moved(with_axis_moved(sums, 3 + 2 * i, sums.rank() - 1), 2 + i, sums.rank() - 2);
    sums = overlap_added(pairs, settings.stride[i], settings.dilation[i].value(),
                         settings.padding[i], settings.output[i]);
    sums = with_axis_moved(sums, sums.rank() - 1, 2 + 2 * i);
  }
  return sums;
}

std::optional<Expr> define_channels_last(const Operation& operation, Operands in) {
  const auto& settings = operation.as<ChannelsLastConvolution>();
  const std::int64_t last = in[0].rank() - 1;
  const Expr x = with_axis_moved(in[0], last, 1);
  Shape filters = std::vector(in[1].shape().begin() + 1, in[1].shape().end());
  filters[0] = operation.type.shape.back();
  const Expr sums =
      settings.transposed
          ? transposed_convolved(settings, x, in[1])
          : convolved({settings.stride, settings.padding, settings.dilation, in[1].shape()[0]}, x,
                      in[1].reshaped(filters));
  return with_axis_moved(sums, 1, last).reshaped(operation.type.shape);
}

/// Taps that fall on padding count too. A transposed convolution, which enlarges the image, uses
/// each weight once for each pixel of its input.
double channels_last_flops(OperandSizes sizes, double results) {
  const auto count = [](const std::vector<double>& all) {
    return std::reduce(all.begin(), all.end(), 1.0, std::multiplies());
  };
  if (results == 0 || count(sizes[0]) == 0) return 0;
  return 2 * count(sizes[1]) *
         std::min(results / (sizes[1][0] * sizes[1][1]), count(sizes[0]) / sizes[0].back());
}

TensorType filter_gradient_rule(const Operation& operation, OperandTypes operands) {
  const std::vector<Dim>& filters = operation.as<FilterGradient>().filters;
  ensure(operands.size() == 2 && is_real(operands[0]->dtype) &&
             operands[0]->dtype == operands[1]->dtype &&
             operands[0]->shape.size() + 1 == filters.size() &&
             operands[1]->shape.size() + 1 == filters.size(),
         "the operands of a filter's gradient do not fit its dimensions");
  return {operands[0]->dtype, filters};
}

/// The product of each group's cotangents with its matrix of patches.
std::optional<Expr> define_filter_gradient(const Operation& operation, Operands in) {
  const auto& [stride, padding, dilation, filters] = operation.as<FilterGradient>();
  const Shape& output = in[1].shape();
  const Dim& groups = filters[0];
  const std::size_t rank = stride.size();
  Expr input = in[0];
  for (std::size_t i = 0; i < rank; ++i) {
    const Dim length = ((output[1 + i] - 1) * stride[i]) + ((filters[3 + i] - 1) * dilation[i]) + 1;
    input = padded(input, static_cast<std::int64_t>(1 + i), padding[i], length, 0);
  }
  const std::vector<Dim> step = row_major(input.shape()).strides;
  Layout patches{{groups, output[0]}, {filters[2], step[0]}, 0};
  const auto append = [&](const Dim& size, const Dim& distance) {
    patches.sizes.push_back(size);
    patches.strides.push_back(distance);
  };
  for (std::size_t i = 0; i < rank; ++i) append(output[1 + i], step[1 + i] * stride[i]);
  for (std::size_t i = 0; i < rank; ++i) append(filters[3 + i], step[1 + i] * dilation[i]);
  append(filters[2], 1);
  const Dim pixels = product(std::span(output).first(rank + 1));
  const Dim taps = product(std::span(filters).subspan(3));
  return apply(
             prim::matmul,
             in[1].viewed({{groups, filters[1], pixels}, {filters[1], 1, groups * filters[1]}, 0}),
             input.viewed(patches).reshaped({groups, pixels, taps * filters[2]}))
      .reshaped({groups, filters[1], taps, filters[2]})
      .matrix_transposed()
      .reshaped(filters);
}

double filter_gradient_flops(OperandSizes sizes, double results) {
  return 2 * results * std::reduce(sizes[1].begin(), sizes[1].end() - 1, 1.0, std::multiplies());
}

}  // namespace
}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive convolution{.name = "convolution",
                                .kind = OpKind::large,
                                .shape_rule = convolution_rule,
                                .definition = define_convolution,
                                .flops = convolution_flops};

constexpr Primitive channels_last_convolution{.name = "channels_last_convolution",
                                              .kind = OpKind::composite,
                                              .shape_rule = channels_last_rule,
                                              .definition = define_channels_last,
                                              .flops = channels_last_flops};

constexpr Primitive filter_gradient{.name = "filter_gradient",
                                    .kind = OpKind::composite,
                                    .shape_rule = filter_gradient_rule,
                                    .definition = define_filter_gradient,
                                    .flops = filter_gradient_flops};

}  // namespace lt::prim
