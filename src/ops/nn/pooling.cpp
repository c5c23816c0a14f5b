#include "ir/primitives/nn/pooling.h"
#include "ir/primitives/nn/convolution.h"
#include "ops/nn/spatial.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::OpScope;
using ops::to_tensor;
using ops::widened;

using ops::Relation;
using ops::require;

namespace {

ir::Pool windows_of(std::int64_t rank, const Tensor& x, const Ints& kernel_size, const Ints& stride,
                    const Ints& padding, const Ints& dilation, bool ceil_mode) {
  ops::require_spatial(x, rank);
  ops::reject_boolean(x.dtype());
  const auto sizes = ops::per_dimension(kernel_size, rank, 1, "kernel size");
  const auto strides = ops::per_dimension(stride.empty() ? kernel_size : stride, rank, 1, "stride");
  const auto paddings = ops::per_dimension(padding, rank, 0, "padding");
  const auto dilations = ops::per_dimension(dilation, rank, 1, "dilation");
  const auto got = [&] {
    return "a kernel of " + to_string(Shape(sizes)) + " and padding of " +
           to_string(Shape(paddings)) + " for " + describe(x);
  };
  require({Relation::at_most, 1, ir::product(std::span(x.shape()).last(rank + 1)),
           "an image must not be empty"},
          got);
  ir::Pool pool{Shape(sizes), Shape(strides), Shape(paddings), Shape(dilations), {}};
  for (std::int64_t i = 0; i < rank; ++i) {
    const Dim reach = x.dim(i - rank) + paddings[i];
    require({Relation::at_most, paddings[i], sizes[i] / 2,
             "the padding must be at most half the kernel"},
            got);
    Dim count = ir::window_count(reach + paddings[i] + (ceil_mode ? strides[i] - 1 : 0), sizes[i],
                                 strides[i], dilations[i]);
    if (ceil_mode) count = min(count, ((reach - 1) / strides[i]) + 1);  // None starts past the end.
    require({Relation::at_most, 1, count, "the kernel must fit the padded input"}, got);
    pool.output.push_back(std::move(count));
  }
  return pool;
}

Tensor max_pool(const Tensor& x, const ir::Pool& pool) {
  return to_tensor(Expr({prim::max_pool, pool}, {widened(x)}), x.dtype());
}

Tensor average_pool(const Tensor& x, ir::Pool pool, bool count_padding) {
  pool.count_padding = count_padding;
  return to_tensor(Expr({prim::average_pool, pool}, {widened(x)}), x.dtype());
}

Tensor adaptive_pool(ir::Op composite, std::int64_t rank, const Tensor& x,
                     const Ints& output_size) {
  ops::require_spatial(x, rank);
  ops::require_real(x);
  require({Relation::at_most, 1, ir::product(std::span(x.shape()).last(rank)),
           "an image must not be empty"},
          [&] { return describe(x); });
  const Shape counts = ops::per_dimension(output_size, rank, 0, "output size");
  return to_tensor(Expr({composite, ir::AdaptivePool{counts}}, {widened(x)}), x.dtype());
}

}  // namespace

Tensor max_pool1d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  const Ints& dilation, Flag ceil_mode) {
  const OpScope scope("max_pool1d", x);
  return max_pool(x, windows_of(1, x, kernel_size, stride, padding, dilation, ceil_mode));
}

Tensor max_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  const Ints& dilation, Flag ceil_mode) {
  const OpScope scope("max_pool2d", x);
  return max_pool(x, windows_of(2, x, kernel_size, stride, padding, dilation, ceil_mode));
}

Tensor max_pool3d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  const Ints& dilation, Flag ceil_mode) {
  const OpScope scope("max_pool3d", x);
  return max_pool(x, windows_of(3, x, kernel_size, stride, padding, dilation, ceil_mode));
}

Tensor avg_pool1d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  Flag ceil_mode, Flag count_include_pad) {
  const OpScope scope("avg_pool1d", x);
  return average_pool(x, windows_of(1, x, kernel_size, stride, padding, 1, ceil_mode),
                      count_include_pad);
}

Tensor avg_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  Flag ceil_mode, Flag count_include_pad) {
  const OpScope scope("avg_pool2d", x);
  return average_pool(x, windows_of(2, x, kernel_size, stride, padding, 1, ceil_mode),
                      count_include_pad);
}

Tensor avg_pool3d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  Flag ceil_mode, Flag count_include_pad) {
  const OpScope scope("avg_pool3d", x);
  return average_pool(x, windows_of(3, x, kernel_size, stride, padding, 1, ceil_mode),
                      count_include_pad);
}

Tensor adaptive_avg_pool1d(const Input& x, const Ints& output_size) {
  const OpScope scope("adaptive_avg_pool1d", x);
  return adaptive_pool(prim::adaptive_average_pool, 1, x, output_size);
}

Tensor adaptive_avg_pool2d(const Input& x, const Ints& output_size) {
  const OpScope scope("adaptive_avg_pool2d", x);
  return adaptive_pool(prim::adaptive_average_pool, 2, x, output_size);
}

Tensor adaptive_avg_pool3d(const Input& x, const Ints& output_size) {
  const OpScope scope("adaptive_avg_pool3d", x);
  return adaptive_pool(prim::adaptive_average_pool, 3, x, output_size);
}

Tensor adaptive_max_pool2d(const Input& x, const Ints& output_size) {
  const OpScope scope("adaptive_max_pool2d", x);
  return adaptive_pool(prim::adaptive_max_pool, 2, x, output_size);
}

}  // namespace lt
