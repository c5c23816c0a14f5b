// Operators that copy elements to places which follow from their indices.

#include <lt/lt.h>

#include <algorithm>
#include <string>

#include "ir/primitives/rearrangement.h"
#include "ops/indexing/indexing.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;

using ops::Relation;
using ops::require;

namespace {

Expr rolled(const Expr& x, std::int64_t axis, const Dim& shift) {
  const Dim within = shift % max(x.shape()[axis], 1);
  return {{prim::roll, ir::Roll{axis, ir::Constant::argument(within, i64)}}, {x}};
}

Expr edge_padded(const Expr& x, std::int64_t axis, const Dim& before, const Dim& after,
                 Padding mode) {
  const Dim& size = x.shape()[axis];
  const auto got = [&] {
    return to_string(before) + " and " + to_string(after) + " around " + to_string(size);
  };
  require({Relation::at_most, 1, min(size, size + before + after),
           "there must be elements before and after padding"},
          got);
  if (mode != Padding::replicate) {
    require({Relation::at_most, max(before, after), mode == Padding::reflect ? size - 1 : size,
             "the padding must not wrap more than once"},
            got);
  }
  ir::Pad settings{axis, ir::Constant::argument(before, i64), size + before + after,
                   ir::PadMode::circular};
  if (mode == Padding::replicate) settings.mode = ir::PadMode::replicate;
  if (mode == Padding::reflect) settings.mode = ir::PadMode::reflect;
  return {{prim::pad, settings}, {x}};
}

Tensor triangle(const Tensor& x, const Dim& diagonal, bool lower) {
  const Expr values = expr_of(x);
  if (values.rank() < 2)
    fail(ErrorKind::shape, "the tensor must have two dimensions or more, but got " + describe(x));
  const Expr above =
      ir::coordinate(x.shape(), x.rank() - 1) - ir::coordinate(x.shape(), x.rank() - 2);
  const Expr limit = Expr::argument(diagonal, i64, x.shape());
  return to_tensor(select(lower ? above <= limit : limit <= above, values, values.like(0)));
}

/// Checks that the parts agree in all other sizes, and works out where each goes.
ir::Concatenate joined(const std::vector<Tensor>& parts, std::int64_t axis) {
  const Shape& shape = parts.front().shape();
  ir::Concatenate settings{axis, 0};
  bool is_abbreviated = false;
  for (const Tensor& part : parts) {
    constexpr std::string_view kAgree = "the tensors must agree in all other sizes";
    const auto got = [&] { return describe(parts.front()) + " and " + describe(part); };
    require({Relation::equal, part.rank(), shape.size(), kAgree}, got);
    for (std::int64_t i = 0; i < part.rank(); ++i) {
      if (i != axis) require({Relation::equal, part.dim(i), shape[i], kAgree}, got);
    }
    const Dim end = settings.starts.emplace_back(settings.length) + part.dim(axis);
    settings.length = ops::kept_simple(end);
    is_abbreviated = is_abbreviated || !ir::same(settings.length, end);
  }
  if (!is_abbreviated) settings.starts.clear();
  return settings;
}

void require_image(const Tensor& x, const Dim& factor) {
  if (x.rank() < 3)
    fail(ErrorKind::shape,
         "the tensor must be [..., channels, height, width], but got " + describe(x));
  require({Relation::at_most, 1, factor, "the factor must be positive", ErrorKind::value});
}

/// Splits the last three dimensions into `parts`, reorders those, and merges them into `image`. In
/// `order`, 0 stands for all the leading dimensions.
Tensor regrouped(const Tensor& x, Shape parts, const Dims& order, const Shape& image) {
  Shape shape = std::vector(x.shape().begin(), x.shape().end() - 3);
  parts.insert(parts.begin(), ir::product(shape));
  shape.insert(shape.end(), image.begin(), image.end());
  return clone(x.reshape(parts).permute(order).reshape(shape));
}

}  // namespace

Tensor clone(const Input& x) {
  const OpScope scope("clone", x);
  return to_tensor(expr_of(x));
}

Tensor cat(const std::vector<Tensor>& tensors, Axis dim, Location where) {
  const OpScope scope("cat", tensors, where);
  if (tensors.empty()) fail(ErrorKind::argument, "there must be at least one tensor");
  DType type = tensors.front().dtype();
  const bool all_lines =
      std::ranges::all_of(tensors, [](const Tensor& t) { return t.rank() == 1; });
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    type = ops::promote(type, tensor.dtype());
    // PyTorch lets [0] join anything.
    if (tensor.rank() == 1 && tensor.dim(0).min() <= 0 &&
        (!all_lines || tensor.dim(0).max() == 0)) {
      require({Relation::equal, tensor.dim(0), 0, "a tensor of another rank must be empty"});
    } else {
      parts.push_back(tensor);
    }
  }
  if (parts.empty()) return zeros({0}, type);
  const std::int64_t axis = ops::existing_axis(dim, parts.front());
  const ir::Concatenate settings = joined(parts, axis);
  Shape shape = parts.front().shape();
  shape[axis] = settings.length;

  record::check_limits(type, shape);
  std::vector<Expr> operands;
  operands.reserve(parts.size());
  for (const Tensor& part : parts) {
    Shape own = shape;
    own[axis] = part.dim(axis);
    operands.push_back(expr_of(part).to(type).reshaped(own));
  }
  return to_tensor(Expr({prim::concatenate, settings}, operands));
}

Tensor stack(const std::vector<Tensor>& tensors, Axis dim, Location where) {
  const OpScope scope("stack", tensors, where);
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) parts.push_back(tensor.unsqueeze(dim));
  return cat(parts, dim);
}

Tensor repeat(const Input& x, const Shape& repeats) {
  const OpScope scope("repeat", x);
  require({Relation::at_most, x.rank(), repeats.size(), "there must be a count for each dimension"},
          [&] { return to_string(repeats) + " for " + describe(x); });
  record::check_limits(x.dtype(), repeats);
  Shape shape = x.shape();
  shape.insert(shape.begin(), repeats.size() - shape.size(), 1);
  const std::vector<Dim> strides = ir::row_major(shape).strides;
  ir::Layout tiles;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    tiles.sizes.insert(tiles.sizes.end(), {repeats[i], shape[i]});
    tiles.strides.insert(tiles.strides.end(), {0, strides[i]});
    shape[i] = shape[i] * repeats[i];
  }
  return to_tensor(expr_of(x).viewed(std::move(tiles)).reshaped(shape));
}

Tensor flip(const Input& x, const Dims& dims) {
  const OpScope scope("flip", x);
  const ir::Reverse settings{dims.empty() ? std::vector<Dim>() : ops::reduced_axes(dims, x.rank())};
  return to_tensor(Expr({prim::reverse, settings}, {expr_of(x)}));
}

Tensor roll(const Input& x, const Shape& shifts, const Dims& dims) {
  const OpScope scope("roll", x);
  if (shifts.size() != std::max<std::size_t>(dims.size(), 1)) {
    fail(ErrorKind::argument,
         "there must be a shift for each dimension, or one for none, but got " +
             std::to_string(shifts.size()) + " for " + std::to_string(dims.size()));
  }
  Expr result = expr_of(x);
  if (dims.empty()) result = rolled(flat(result), 0, shifts[0]).reshaped(x.shape());
  for (std::size_t i = 0; i < dims.size(); ++i)
    result = rolled(result, ops::existing_axis(dims[i], x), shifts[i]);
  return to_tensor(result);
}

Tensor pad(const Input& x, const Shape& pad, Padding mode, const std::optional<Scalar>& value) {
  const OpScope scope("pad", x);
  const auto got = [&] { return to_string(pad) + " for " + describe(x); };
  if (pad.size() % 2 != 0 || std::ssize(pad) > 2 * x.rank())
    fail(ErrorKind::shape, "there must be two amounts for each padded dimension, but got " + got());
  if (value) ops::require_fit(*value, x.dtype());
  if (value && mode != Padding::constant && value->real() != 0)
    fail(ErrorKind::argument, "only constant padding takes a value");
  Expr result = expr_of(x);
  for (std::int64_t i = 0; 2 * i < std::ssize(pad); ++i) {
    const std::int64_t axis = x.rank() - 1 - i;
    const Dim& before = pad[2 * i];
    const Dim& after = pad[(2 * i) + 1];
    require({Relation::at_most, 0, x.dim(axis) + min(before, 0) + min(after, 0),
             "negative padding must not remove more than there is"},
            got);
    if (mode == Padding::constant) {
      result = padded(result, axis, before, x.dim(axis) + before + after, value.value_or(0));
    } else if (mode == Padding::circular) {  // What is cut off does not come round again.
      result =
          padded(result, axis, min(before, 0), x.dim(axis) + min(before, 0) + min(after, 0), 0);
      result = edge_padded(result, axis, max(before, 0), max(after, 0), mode);
    } else {
      result = edge_padded(result, axis, before, after, mode);
    }
  }
  return to_tensor(result);
}

Tensor tril(const Input& x, const Dim& diagonal) {
  const OpScope scope("tril", x);
  return triangle(x, diagonal, /*lower=*/true);
}

Tensor triu(const Input& x, const Dim& diagonal) {
  const OpScope scope("triu", x);
  return triangle(x, diagonal, /*lower=*/false);
}

Tensor diag_embed(const Input& x, const Dim& offset, Axis dim1, Axis dim2) {
  const OpScope scope("diag_embed", x);
  const Dim size = x.dim(-1) + max(offset, -offset);
  const std::int64_t a = ops::axis_of(dim1, x.rank() + 1);
  const std::int64_t b = ops::axis_of(dim2, x.rank() + 1);
  if (a == b) fail(ErrorKind::shape, "the two dimensions must differ");
  Shape shape = x.shape();
  shape.pop_back();
  shape.insert(shape.begin() + std::min(a, b), size);
  shape.insert(shape.begin() + std::max(a, b), size);
  Tensor result = zeros(shape, x.dtype());
  result.diagonal(offset, a, b).copy_(x);
  return result;
}

Tensor tile(const Input& x, const Shape& dims) {
  const OpScope scope("tile", x);
  Shape repeats = dims;
  repeats.insert(repeats.begin(), std::max<std::int64_t>(x.rank() - std::ssize(dims), 0), 1);
  return repeat(x, repeats);
}

Tensor diag(const Input& x, const Dim& diagonal) {
  const OpScope scope("diag", x);
  if (x.rank() != 1 && x.rank() != 2)
    fail(ErrorKind::shape, "the tensor must be a vector or a matrix, but got " + describe(x));
  return x.rank() == 1 ? diag_embed(x, diagonal) : clone(x.diagonal(diagonal));
}

Tensor pixel_shuffle(const Input& x, const Dim& upscale_factor) {
  const OpScope scope("pixel_shuffle", x);
  const Dim& r = upscale_factor;
  require_image(x, r);
  require({Relation::equal, x.dim(-3) % (r * r), 0, "the factor's square must divide the channels"},
          [&] { return to_string(r) + " for " + describe(x); });
  const Dim channels = x.dim(-3) / (r * r);
  return regrouped(x, {channels, r, r, x.dim(-2), x.dim(-1)}, {0, 1, 4, 2, 5, 3},
                   {channels, x.dim(-2) * r, x.dim(-1) * r});
}

Tensor pixel_unshuffle(const Input& x, const Dim& downscale_factor) {
  const OpScope scope("pixel_unshuffle", x);
  const Dim& r = downscale_factor;
  require_image(x, r);
  require({Relation::equal, x.dim(-2) % r + x.dim(-1) % r, 0,
           "the factor must divide the height and the width"},
          [&] { return to_string(r) + " for " + describe(x); });
  const Dim height = x.dim(-2) / r;
  const Dim width = x.dim(-1) / r;
  return regrouped(x, {x.dim(-3), height, r, width, r}, {0, 1, 3, 5, 2, 4},
                   {x.dim(-3) * r * r, height, width});
}

}  // namespace lt
