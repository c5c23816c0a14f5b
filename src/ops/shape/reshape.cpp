// Views that show all of a tensor's elements, arranged differently.

#include <lt/ops/move.h>
#include <lt/ops/view.h>

#include <algorithm>
#include <string>
#include <utility>

#include "ops/arguments.h"

namespace lt {

using ops::fail;
using ops::OpScope;
using ops::Relation;
using ops::View;

namespace {

/// `wanted` with its -1 worked out, holding as many elements as `sizes`.
Shape fitted(Shape wanted, const Shape& sizes) {
  const auto got = [&, original = wanted] {
    return to_string(original) + " for " + to_string(sizes);
  };
  const auto is_open = [](const Dim& size) { return ir::same(size, -1); };
  const auto open = std::ranges::find_if(wanted, is_open);
  if (std::ranges::count_if(wanted, is_open) > 1)
    fail(ErrorKind::shape, "only one size may be -1, but got " + got());
  if (open != wanted.end()) *open = 1;
  record::check_limits(u8, wanted);
  const Dim count = ir::product(sizes);
  if (open != wanted.end()) {
    const Dim others = ir::product(wanted);
    ops::require({Relation::at_most, 1, others,
                  "the sizes beside a -1 must not be 0, or it could be anything"},
                 got);
    *open = count / others;
  }
  ops::require(
      {Relation::equal, ir::product(wanted), count, "the shape must keep the number of elements"},
      got);
  return wanted;
}

/// Where it depends on a symbol whether strides can show the shape, lazy code evaluates that.
std::optional<ir::Layout> viewed_as(const ir::Layout& layout, const Shape& sizes) {
  if (std::optional<ir::Layout> always = reshaped(layout, sizes)) return always;
  return reshaped(ir::settled(layout), ir::settled(sizes));
}

}  // namespace

Tensor view(const Input& x, const Shape& shape) {
  const OpScope scope("view", x);
  const View& self = View::of(x);
  std::optional<ir::Layout> layout = viewed_as(self.layout, fitted(shape, self.layout.sizes));
  if (!layout) {
    const std::string strides =
        "the strides " + to_string(Shape(self.layout.strides)) + " of " + ops::describe(x);
    const bool open = View::of(self.with(ir::settled(self.layout))).is_symbolic();
    fail(open ? ErrorKind::trace : ErrorKind::shape,
         (open ? "it would depend on a symbol whether " + strides + " can" : strides + " cannot") +
             " show it as " + to_string(shape) + ": reshape copies where it must");
  }
  return self.with(std::move(*layout));
}

Tensor reshape(const Input& x, const Shape& shape) {
  const OpScope scope("reshape", x);
  const View& self = View::of(x);
  const Shape sizes = fitted(shape, self.layout.sizes);
  std::optional<ir::Layout> layout = viewed_as(self.layout, sizes);
  return layout ? self.with(std::move(*layout)) : View::of(clone(x)).with(ir::row_major(sizes));
}

Tensor flatten(const Input& x, Axis start_dim, Axis end_dim) {
  const OpScope scope("flatten", x);
  Shape shape = x.shape();
  const std::int64_t first = ops::axis_of(start_dim, x.rank());
  const std::int64_t last = ops::axis_of(end_dim, x.rank());
  if (first > last) {
    fail(ErrorKind::shape, "the first dimension must not come after the last, but got " +
                               std::to_string(first) + " and " + std::to_string(last));
  }
  if (shape.empty()) return reshape(x, {1});
  shape[first] = ir::product(std::span(shape).subspan(first, last - first + 1));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return reshape(x, shape);
}

Tensor unflatten(const Input& x, Axis dim, const Shape& sizes) {
  const OpScope scope("unflatten", x);
  ir::Layout layout = View::of(x).layout;
  const std::int64_t axis = ops::existing_axis(dim, x);
  if (sizes.empty()) fail(ErrorKind::shape, "there must be at least one size");
  ir::Layout parts = ir::row_major(fitted(sizes, {layout.sizes[axis]}));
  for (Dim& stride : parts.strides) stride = stride * layout.strides[axis];
  layout.sizes.insert(layout.sizes.erase(layout.sizes.begin() + axis), parts.sizes.begin(),
                      parts.sizes.end());
  layout.strides.insert(layout.strides.erase(layout.strides.begin() + axis), parts.strides.begin(),
                        parts.strides.end());
  return View::of(x).with(std::move(layout));
}

Tensor squeeze(const Input& x, const Dims& dim) {
  const OpScope scope("squeeze", x);
  const View& self = View::of(x);
  const std::vector<bool> named =
      dim.empty() ? std::vector<bool>(x.rank(), true) : ops::axes_of(dim, x.rank());
  ir::Layout layout{{}, {}, self.layout.offset};
  for (std::size_t i = 0; i < named.size(); ++i) {
    const Dim& size = self.layout.sizes[i];
    if (named[i] && size.min() <= 1 && size.max() >= 1) {
      const Dim number = ir::settled(size);
      if (number.min() == 1 && number.max() == 1) continue;
      if (!number.is_constant()) {
        fail(ErrorKind::trace,
             "the result's rank would depend on whether " + to_string(size) + " is 1");
      }
    }
    layout.sizes.push_back(size);
    layout.strides.push_back(self.layout.strides[i]);
  }
  return self.with(std::move(layout));
}

Tensor unsqueeze(const Input& x, Axis dim) {
  const OpScope scope("unsqueeze", x);
  ir::Layout layout = View::of(x).layout;
  const std::int64_t axis = ops::axis_of(dim, x.rank() + 1);
  const Dim stride = axis == x.rank() ? 1 : layout.sizes[axis] * layout.strides[axis];
  layout.sizes.insert(layout.sizes.begin() + axis, 1);
  layout.strides.insert(layout.strides.begin() + axis, stride);
  return View::of(x).with(std::move(layout));
}

Tensor permute(const Input& x, const Dims& dims) {
  const OpScope scope("permute", x);
  const View& self = View::of(x);
  if (ops::axes_of(dims, x.rank()).size() != dims.size()) {
    fail(ErrorKind::shape, "every dimension of " + ops::describe(x) + " must be named, but got " +
                               std::to_string(dims.size()));
  }
  ir::Layout layout{{}, {}, self.layout.offset};
  for (const Axis dim : dims) {
    const std::int64_t axis = ops::axis_of(dim, x.rank());
    layout.sizes.push_back(self.layout.sizes[axis]);
    layout.strides.push_back(self.layout.strides[axis]);
  }
  return self.with(std::move(layout));
}

Tensor transpose(const Input& x, Axis dim0, Axis dim1) {
  const OpScope scope("transpose", x);
  const View& self = View::of(x);
  const std::int64_t a = ops::axis_of(dim0, x.rank());
  const std::int64_t b = ops::axis_of(dim1, x.rank());
  return a == b ? Tensor(x) : self.with(transposed(self.layout, a, b));
}

Tensor t(const Input& x) {
  const OpScope scope("t", x);
  if (x.rank() > 2)
    fail(ErrorKind::shape,
         "the tensor must have at most two dimensions, but got " + ops::describe(x));
  return transpose(x, 0, -1);
}

Tensor expand(const Input& x, const Shape& shape) {
  const OpScope scope("expand", x);
  const View& self = View::of(x);
  Shape sizes = shape;
  for (std::size_t back = 1; back <= std::min(sizes.size(), self.layout.sizes.size()); ++back) {
    Dim& size = sizes[sizes.size() - back];
    if (ir::same(size, -1)) size = self.layout.sizes[self.layout.sizes.size() - back];
  }
  ops::require_broadcasts(self.layout.sizes, sizes);
  return self.with(ir::broadcast_layout(self.layout, sizes));
}

Tensor contiguous(const Input& x) {
  const OpScope scope("contiguous", x);
  return x.is_contiguous() ? Tensor(x) : clone(x);
}

}  // namespace lt
