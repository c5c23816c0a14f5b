// Pooling and interpolation.

#include <limits>

#include "ir/primitives/pooling.h"
#include "ir/primitives/products.h"
#include "ops/nn/spatial.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::OpScope;
using ops::to_tensor;
using ops::widened;

using ops::Relation;
using ops::require;

namespace {

ir::Pool windows_of(const Tensor& x, const Ints& kernel_size, const Ints& stride,
                    const Ints& padding, const Ints& dilation, bool ceil_mode) {
  ops::require_spatial(x, 2);
  ops::reject_boolean(x.dtype());
  const auto sizes = ops::per_dimension(kernel_size, 2, 1, "kernel size");
  const auto strides = ops::per_dimension(stride.empty() ? kernel_size : stride, 2, 1, "stride");
  const auto paddings = ops::per_dimension(padding, 2, 0, "padding");
  const auto dilations = ops::per_dimension(dilation, 2, 1, "dilation");
  const auto got = [&] {
    return "a kernel of " + to_string(Shape(sizes)) + " and padding of " +
           to_string(Shape(paddings)) + " for " + describe(x);
  };
  require({Relation::at_most, 1, x.dim(-1) * x.dim(-2) * x.dim(-3), "an image must not be empty"},
          got);
  ir::Pool pool{Shape(sizes), Shape(strides), Shape(paddings), Shape(dilations), {}};
  for (std::int64_t i = 0; i < 2; ++i) {
    const Dim reach = x.dim(i - 2) + paddings[i];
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

}  // namespace

Tensor max_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  const Ints& dilation, Flag ceil_mode) {
  const OpScope scope("max_pool2d", x);
  const ir::Pool pool = windows_of(x, kernel_size, stride, padding, dilation, ceil_mode);
  return to_tensor(Expr({prim::max_pool, pool}, {widened(x)}), x.dtype());
}

Tensor avg_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  Flag ceil_mode, Flag count_include_pad) {
  const OpScope scope("avg_pool2d", x);
  ir::Pool pool = windows_of(x, kernel_size, stride, padding, 1, ceil_mode);
  pool.count_padding = count_include_pad;
  return to_tensor(Expr({prim::average_pool, pool}, {widened(x)}), x.dtype());
}

Tensor adaptive_avg_pool2d(const Input& x, const Ints& output_size) {
  const OpScope scope("adaptive_avg_pool2d", x);
  ops::require_spatial(x, 2);
  ops::require_real(x);
  require({Relation::at_most, 1, x.dim(-1) * x.dim(-2), "an image must not be empty"},
          [&] { return describe(x); });
  const Shape counts = ops::per_dimension(output_size, 2, 0, "output size");
  return to_tensor(Expr({prim::adaptive_average_pool, ir::Resize{counts}}, {widened(x)}),
                   x.dtype());
}

Tensor interpolate(const Input& x, const Shape& size, Interpolation mode,
                   std::optional<Flag> align_corners) {
  const OpScope scope("interpolate", x);
  const bool blends = mode == Interpolation::bilinear;
  const auto got = [&] { return to_string(size) + " for " + describe(x); };
  if (x.rank() < 3 || std::ssize(size) != x.rank() - 2 || (blends && size.size() != 2)) {
    ops::fail(
        ErrorKind::shape,
        "there must be a size for each dimension after the channels, two for bilinear, but got " +
            got());
  }
  if (align_corners && !blends)
    ops::fail(ErrorKind::argument, "nearest neighbours have no corners to align");
  if (blends && x.dtype() != u8) ops::require_real(x);
  for (std::int64_t axis = 2; axis < x.rank(); ++axis)
    require({Relation::at_most, 1, min(size[axis - 2], x.dim(axis)), "the sizes must be positive"},
            got);
  const Expr result({blends ? prim::resize_linear : prim::resize_nearest,
                     ir::Resize{size, align_corners.value_or(false)}},
                    {expr_of(x).to(blends ? arithmetic_type(ops::as_real(x.dtype())) : x.dtype())});
  return to_tensor(blends && x.dtype() == u8 ? result + result.like(0.5) : result, x.dtype());
}

}  // namespace lt
