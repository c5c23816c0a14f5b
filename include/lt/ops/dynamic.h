#pragma once

// Operators whose result has a size that depends on the data. That size is a symbol, which every
// other operator takes. Where the input's shape does not limit it, `lt::compile` needs a `bound`,
// and a size over the bound is an error.

#include <lt/tensor.h>

#include <optional>

namespace lt {

/// The coordinates of the elements that are not 0, in row-major order: `i64[n, rank]`.
LT_API Tensor nonzero(const Input& x);
/// The first `size` rows of `nonzero`, and rows of `fill_value` if there are fewer.
LT_API Tensor nonzero_static(const Input& x, const Dim& size, const Dim& fill_value = -1);
/// The elements where the mask is true, in one dimension. The two broadcast.
LT_API Tensor masked_select(const Input& x, const Tensor& mask);

/// For `auto [values, inverse, counts] = ...`. What nobody reads is not computed.
struct Unique {
  Tensor values;
  Tensor inverse;  ///< For each element of the input, its position in `values`.
  Tensor counts;
};

/// The distinct elements in rising order. Each NaN is distinct, and they come last.
LT_API Unique unique(const Input& x);
/// The first of each run of equal elements, in row-major order.
LT_API Unique unique_consecutive(const Input& x);

/// Greedy suppression of `[x1, y1, x2, y2]` boxes: their indices by falling score, without any box
/// whose intersection over union with a kept one exceeds the threshold.
LT_API Tensor nms(const Input& boxes, const Tensor& scores, Real iou_threshold);

/// How often each integer from 0 to the largest occurs, or the sum of its weights. Sums are `f32`
/// for `f32` weights and `f64` for any other.
LT_API Tensor bincount(const Input& x, const std::optional<Tensor>& weights = {},
                       const Dim& minlength = 0, const std::optional<Dim>& bound = {});

/// Each entry along `dim` repeated, or without `dim` each element. `repeats` is one count for all,
/// or a tensor with a count for each, which is when `lt::compile` needs a `bound`.
LT_API Tensor repeat_interleave(const Input& x, const Operand& repeats,
                                std::optional<Axis> dim = {}, const std::optional<Dim>& bound = {});

/// A dimension's size as a 0-d `i64` tensor.
LT_API Tensor size_tensor(const Input& x, Axis dim);

}  // namespace lt
