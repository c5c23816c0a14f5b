#pragma once

// What several families of operators use.

#include <lt/lt.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "onnx/operators/operators.h"

namespace lt::onnx {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// In `f32` if it is of a half type, so that a formula of several steps rounds once.
inline Tensor widened(const Tensor& x) {
  return x.dtype() == f16 || x.dtype() == bf16 ? x.to(f32) : x;
}

/// The sizes from `first` up to but without `last`, and then `more`.
inline Shape part_of(const Shape& shape, std::int64_t first, std::int64_t last,
                     const Shape& more = {}) {
  Shape part = std::vector(shape.begin() + first, shape.begin() + last);
  part.insert(part.end(), more.begin(), more.end());
  return part;
}

inline Shape joined(const Shape& first, const Shape& second) {
  return part_of(first, 0, std::ssize(first), second);
}

/// The axes from `first` up to but without `last`.
inline Integers axes_from(std::int64_t first, std::int64_t last) {
  Integers axes;
  for (std::int64_t axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

/// The elements of `line` along one axis of a tensor of this rank, whose other sizes are 1.
inline Tensor along(const Tensor& line, std::int64_t axis, std::int64_t rank) {
  Shape shape = std::vector<Dim>(rank, 1);
  shape[axis_in(axis, rank)] = product(line.shape());
  return line.reshape(shape);
}

/// With one dimension in another place, and the others in their order.
inline Tensor moved(const Tensor& x, std::int64_t from, std::int64_t to) {
  Integers order = axes_from(0, x.rank());
  order.erase(order.begin() + axis_in(from, x.rank()));
  order.insert(order.begin() + axis_in(to, x.rank()), axis_in(from, x.rank()));
  return x.permute(order);
}

/// Negative indices count from the end.
inline Tensor from_start(const Tensor& indices, const Dim& size) {
  return where(indices < 0, indices + size, indices);
}

/// What no element of this type is below.
inline Scalar lowest_of(DType dtype) {
  if (is_floating(dtype)) return -kInfinity;
  return static_cast<std::int64_t>(detail::traits_of(dtype).lowest);
}

/// `lt::pad`, with the amounts for the last dimensions in their own order.
inline Tensor padded(const Tensor& x, const Shape& before, const Shape& after,
                     const Scalar& value = 0) {
  Shape amounts;
  for (std::size_t i = before.size(); i-- > 0;)
    amounts.insert(amounts.end(), {before[i], after[i]});
  return pad(x, amounts, Padding::constant, value);
}

/// From [batch, tokens, heads * width] to [batch, heads, tokens, width], and back.
inline Tensor split_heads(const Tensor& x, const Dim& heads) {
  require_rank(x, 3);
  return x.unflatten(2, {heads, x.dim(2) / heads}).transpose(1, 2);
}
inline Tensor merge_heads(const Tensor& x) { return x.transpose(1, 2).flatten(2); }

}  // namespace lt::onnx
