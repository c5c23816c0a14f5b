// The linear primitives that sum over products: matmul, convolution and the Fourier transform.

#include <array>

#include "autodiff/rules.h"
#include "ir/primitives/fourier.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/products.h"
#include "ir/primitives/rearrangement.h"

namespace lt::autodiff {
namespace {

using Settings = ir::ChannelsLastConvolution;

/// With so many filters, a layer's images are usually small.
constexpr std::int64_t kManyFilters = 256;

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

/// [groups, channels of `coarse`, channels of `fine`, taps...]: for each tap, the sum over the
/// pixels of `coarse` of their products with the pixel of `fine` that the tap connects them to.
Expr correlation(const Settings& settings, const Expr& coarse, Expr fine, const Shape& filters) {
  const Dim& groups = filters[0];
  const std::size_t rank = settings.output.size();
  for (std::size_t i = 0; i < rank; ++i) {
    const Dim length = ((coarse.shape()[1 + i] - 1) * settings.stride[i]) +
                       ((filters[3 + i] - 1) * settings.dilation[i]) + 1;
    fine = padded(fine, static_cast<std::int64_t>(1 + i), settings.padding[i], length, 0);
  }
  const std::vector<Dim> step = ir::row_major(fine.shape()).strides;
  ir::Layout patches{{groups, fine.shape()[0]}, {filters[2], step[0]}, 0};
  const auto append = [&](const Dim& size, const Dim& stride) {
    patches.sizes.push_back(size);
    patches.strides.push_back(stride);
  };
  for (std::size_t i = 0; i < rank; ++i)
    append(coarse.shape()[1 + i], step[1 + i] * settings.stride[i]);
  const Dim pixels = ir::product(std::span(coarse.shape()).first(rank + 1));
  const Dim taps = ir::product(std::span(filters).subspan(3));
  // The result has the taps innermost, and `fine` the channels. So either the patches or the result
  // must be transposed, and that falls to the smaller.
  const bool has_taps_last =
      pixels.is_constant() ? ir::provably_le(pixels, filters[1]) : filters[1].max() >= kManyFilters;
  if (has_taps_last) append(filters[2], 1);
  for (std::size_t i = 0; i < rank; ++i) append(filters[3 + i], step[1 + i] * settings.dilation[i]);
  if (!has_taps_last) append(filters[2], 1);

  const Expr left =
      coarse.viewed({{groups, filters[1], pixels}, {filters[1], 1, groups * filters[1]}, 0});
  const Expr sums =
      apply(prim::matmul, left, fine.viewed(patches).reshaped({groups, pixels, taps * filters[2]}));
  if (has_taps_last) return sums.reshaped(filters);
  return sums.reshaped({groups, filters[1], taps, filters[2]})
      .matrix_transposed()
      .reshaped(filters);
}

void convolution(const Node& node) {
  if (node.wants(0)) node.add(0, input_cotangent(node));
  if (!node.wants(1)) return;
  const auto& settings = node.as<Settings>();
  Shape filters = node[1].shape();
  if (!settings.transposed)
    return node.add(1, correlation(settings, node.cotangent(), node[0], filters));
  std::swap(filters[1], filters[2]);
  node.add(1, correlation(settings, node[0], node.cotangent(), filters).transposed(1, 2));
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
    Rule{&prim::channels_last_convolution, convolution},
    Rule{&prim::fourier, fourier},
};

}  // namespace

std::span<const Rule> product_rules() { return kRules; }

}  // namespace lt::autodiff
