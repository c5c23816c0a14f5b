// Views that show part of a tensor.

#include <lt/ops/view.h>

#include <algorithm>
#include <string>
#include <utility>

#include "ops/arguments.h"

namespace lt {

using ops::fail;
using ops::OpScope;
using ops::Relation;
using ops::require;
using ops::View;

namespace {

constexpr std::int64_t kLongStep = std::int64_t{1} << 31;

/// A negative position counts from the end.
Dim from_start(const Dim& position, const Dim& size) {
  if (position.is_constant()) return position.value() < 0 ? position + size : position;
  return position + size * min(max(-position, 0), 1);
}

ir::Layout part(ir::Layout layout, std::int64_t axis, const Dim& start, const Dim& length) {
  layout.offset = ops::kept_simple(layout.offset + start * layout.strides[axis]);
  layout.sizes[axis] = ops::kept_simple(length);
  return layout;
}

/// A number of results, which lazy code evaluates and a trace cannot leave open.
std::int64_t part_count(const Dim& parts) {
  const Dim count = ir::settled(parts);
  if (!count.is_constant())
    fail(ErrorKind::trace, "the number of parts would depend on a symbol: " + to_string(count));
  require({Relation::at_most, 1, count, "the number of parts must be positive", ErrorKind::value},
          [&] { return to_string(count); });
  return count.value();
}

}  // namespace

Tensor narrow(const Input& x, Axis dim, const Dim& start, const Dim& length) {
  const OpScope scope("narrow", x);
  const std::int64_t axis = ops::existing_axis(dim, x);
  const Dim& size = x.shape()[axis];
  const Dim first = from_start(start, size);
  constexpr std::string_view kInside = "the range must lie inside the dimension";
  const auto got = [&] {
    return to_string(length) + " from " + to_string(start) + " in dimension " +
           std::to_string(axis) + " of " + ops::describe(x);
  };
  require({Relation::at_most, 0, first, kInside, ErrorKind::index}, got);
  require({Relation::at_most, 0, length, kInside, ErrorKind::index}, got);
  require({Relation::at_most, length, size - first, kInside, ErrorKind::index}, got);
  return View::of(x).with(part(View::of(x).layout, axis, first, length));
}

Tensor select(const Input& x, Axis dim, const Dim& index) {
  const OpScope scope("select", x);
  const std::int64_t axis = ops::existing_axis(dim, x);
  const Dim& size = x.shape()[axis];
  const Dim position = from_start(index, size);
  constexpr std::string_view kInside = "the index must lie inside the dimension";
  const auto got = [&] {
    return to_string(index) + " in dimension " + std::to_string(axis) + " of " + ops::describe(x);
  };
  require({Relation::at_most, 0, position, kInside, ErrorKind::index}, got);
  require({Relation::at_most, position, size - 1, kInside, ErrorKind::index}, got);
  ir::Layout layout = part(View::of(x).layout, axis, position, 1);
  layout.sizes.erase(layout.sizes.begin() + axis);
  layout.strides.erase(layout.strides.begin() + axis);
  return View::of(x).with(std::move(layout));
}

Tensor slice(const Input& x, Axis dim, const std::optional<Dim>& start,
             const std::optional<Dim>& end, const Dim& step) {
  const OpScope scope("slice", x);
  const std::int64_t axis = ops::existing_axis(dim, x);
  require({Relation::at_most, 1, step, "the step must be positive", ErrorKind::value},
          [&] { return to_string(step); });
  const Dim& size = x.shape()[axis];
  // Each end is clamped on one side only, so that the length mentions a symbolic size less often.
  const Dim first = start ? min(max(from_start(*start, size), 0), size.max()) : 0;
  const Dim last = end ? min(from_start(max(*end, -size.max()), size), size) : size;
  // A step beyond the size changes nothing, but could overflow a stride.
  const Dim gap =
      min(step, step.max() < kLongStep ? std::max<std::int64_t>(size.max(), 1) : max(size, 1));
  ir::Layout layout = part(View::of(x).layout, axis, first, ((max(last - first, 0) - 1) / gap) + 1);
  layout.strides[axis] = layout.strides[axis] * gap;
  return View::of(x).with(std::move(layout));
}

std::vector<Tensor> split_with_sizes(const Input& x, const Shape& sizes, Axis dim) {
  const OpScope scope("split_with_sizes", x);
  const std::int64_t axis = ops::existing_axis(dim, x);
  const View& self = View::of(x);
  std::vector<Tensor> parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(self.with(part(self.layout, axis, start, size)));
    start = ops::kept_simple(start + size);
  }
  require(
      {Relation::equal, start, self.layout.sizes[axis], "the sizes must add up to the dimension"},
      [&] {
        return to_string(sizes) + " for dimension " + std::to_string(axis) + " of " +
               ops::describe(x);
      });
  return parts;
}

std::vector<Tensor> split(const Input& x, const Dim& size, Axis dim) {
  const OpScope scope("split", x);
  const Dim& length = x.shape()[ops::existing_axis(dim, x)];
  require({Relation::at_most, min(length, 1), size, "the size of a part must be positive"},
          [&] { return to_string(size); });
  Shape sizes = std::vector<Dim>(part_count(max(((length - 1) / max(size, 1)) + 1, 1)), size);
  sizes.back() = length - size * (sizes.size() - 1);
  return split_with_sizes(x, sizes, dim);
}

std::vector<Tensor> tensor_split(const Input& x, const Dim& sections, Axis dim) {
  const OpScope scope("tensor_split", x);
  const Dim length = x.dim(dim);
  Shape sizes;
  for (std::int64_t i = part_count(sections); i-- > 0;) sizes.push_back((length + i) / sections);
  return split_with_sizes(x, sizes, dim);
}

std::vector<Tensor> tensor_split(const Input& x, const Shape& indices, Axis dim) {
  const OpScope scope("tensor_split", x);
  std::vector<Tensor> parts;
  Dim start = 0;
  for (const Dim& end : indices) parts.push_back(slice(x, dim, std::exchange(start, end), end));
  parts.push_back(slice(x, dim, start));
  return parts;
}

std::vector<Tensor> chunk(const Input& x, const Dim& chunks, Axis dim) {
  const OpScope scope("chunk", x);
  const Dim length = x.dim(dim);
  const std::int64_t count = part_count(chunks);
  const Dim size = (length + count - 1) / count;
  // In these cases there are `count` parts for every value of the symbols.
  if (ir::same(length % count, 0) || ir::provably_lt(size * (count - 1), length)) {
    Shape sizes = std::vector<Dim>(count, size);
    sizes.back() = length - size * (count - 1);
    return split_with_sizes(x, sizes, dim);
  }
  return ir::same(ir::settled(length), 0) ? tensor_split(x, count, dim) : split(x, size, dim);
}

std::vector<Tensor> unbind(const Input& x, Axis dim) {
  const OpScope scope("unbind", x);
  std::vector<Tensor> parts(ir::same(ir::settled(x.dim(dim)), 0) ? 0 : part_count(x.dim(dim)));
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = select(x, dim, i);
  return parts;
}

}  // namespace lt
