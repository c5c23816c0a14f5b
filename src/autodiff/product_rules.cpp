// The primitives that sum over products: matmul, convolution, attention and the Fourier transform.

#include <array>

#include "autodiff/rules.h"
#include "ir/primitives/fourier.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/products.h"
#include "ir/primitives/quantized.h"
#include "ir/primitives/rearrangement.h"

namespace lt::autodiff {
namespace {

using Settings = ir::ChannelsLastConvolution;

/// a @ b, which is computed as its transpose if `like` is a transposed view. The view's own rule
/// then turns it back, and the two cancel.
Expr product_laid_out_like(const Expr& like, const Expr& a, const Expr& b) {
  const ir::Operation& maker = record::value_of(like)->operation();
  if (maker.op != prim::view || !ir::same(maker.as<ir::Strides>().strides[like.rank() - 2], 1) ||
      ir::same(maker.as<ir::Strides>().strides.back(), 1))
    return apply(prim::matmul, a, b);
  return apply(prim::matmul, b.matrix_transposed(), a.matrix_transposed()).matrix_transposed();
}

void matmul(const Node& node) {
  const Expr& g = node.cotangent();
  if (node.wants(0)) node.add(0, product_laid_out_like(node[0], g, node[1].matrix_transposed()));
  if (node.wants(1)) node.add(1, product_laid_out_like(node[1], node[0].matrix_transposed(), g));
}

void add_through_definition(const Node& node) {
  node.add_through([&](ir::Operands in) {
    return node.operation().op->definition(node.operation(), in).value_or(in[0]);
  });
}

void quantized_matmul(const Node& node) {
  if (std::ranges::count(node.wanted(), true) > (node.wants(0) ? 1 : 0))
    return add_through_definition(node);
  ir::QuantizedFormat back = node.as<ir::QuantizedFormat>();
  back.transposed = !back.transposed;
  std::vector<Expr> operands(node.operands().begin(), node.operands().end());
  operands[0] = node.cotangent();
  node.add(0, Expr({prim::quantized_matmul, back}, operands));
}

/// A convolution and its transpose are each other's gradients.
Expr input_cotangent(const Node& node) {
  Settings back = node.as<Settings>();
  back.transposed = !back.transposed;
  const Expr& g = node.cotangent();
  const Shape& input = node[0].shape();
  for (std::size_t i = 0; i < back.output.size(); ++i) {
    back.output[i] = back.transposed ? input[1 + i]
                                     : ir::window_count(g.shape()[1 + i] + (back.padding[i] * 2),
                                                        node[1].shape()[3 + i], back.stride[i],
                                                        back.dilation[i]);
  }
  const Expr sums({prim::channels_last_convolution, back}, {g, node[1].transposed(1, 2)});
  // The padding of a transposed convolution's output may make room for more windows than inputs.
  return sums.viewed({input, ir::row_major(sums.shape()).strides, 0});
}

void convolution(const Node& node) {
  if (node.wants(0)) node.add(0, input_cotangent(node));
  if (!node.wants(1)) return;
  const auto& settings = node.as<Settings>();
  ir::FilterGradient taps{settings.stride, settings.padding, settings.dilation, node[1].shape()};
  if (!settings.transposed)
    return node.add(1, Expr({prim::filter_gradient, taps}, {node[0], node.cotangent()}));
  std::swap(taps.filters[1], taps.filters[2]);
  node.add(1, Expr({prim::filter_gradient, taps}, {node.cotangent(), node[0]}).transposed(1, 2));
}

void attention(const Node& node) {
  // A mask's cotangent is as large as the scores, so nothing is gained by never storing those.
  if (node.wants(3)) return add_through_definition(node);
  std::vector<Expr> operands(node.operands().begin(), node.operands().end());
  operands.push_back(node.cotangent());
  const Expr all({prim::attention_gradient, node.operation().attributes}, operands);
  Dim offset = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    const Shape& shape = node[i].shape();
    ir::Layout part = ir::row_major({shape[0], shape[2], shape[1], shape[3]});
    part.offset = std::exchange(offset, offset + ir::product(shape));
    node.add(i, all.viewed(ir::with_axis_moved(std::move(part), 1, 2)));
  }
}

/// The adjoint is the transform in the other direction, but for the division by the length.
void fourier(const Node& node) {
  const bool is_inverse = node.as<ir::Fourier>().inverse;
  const Expr back({prim::fourier, ir::Fourier{!is_inverse}}, {node.cotangent()});
  const Expr length = back.like(back.shape()[back.rank() - 2]);
  node.add(0, is_inverse ? back / length : back * length);
}

constexpr std::array kRules = {
    Rule{&prim::matmul, matmul},
    Rule{&prim::quantized_matmul, quantized_matmul},
    Rule{&prim::channels_last_convolution, convolution},
    Rule{&prim::attention, attention},
    Rule{&prim::fourier, fourier},
};

}  // namespace

std::span<const Rule> product_rules() { return kRules; }

}  // namespace lt::autodiff
