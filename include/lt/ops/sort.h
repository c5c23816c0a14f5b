#pragma once

// Operators that order elements. NaN counts as the largest, and of equals the first comes first.

#include <lt/tensor.h>

#include <optional>

namespace lt {

/// For `auto [values, indices] = ...`.
struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
};

/// Without `dim`, a position in row-major order. Like `max` and `min`, these stop at a NaN.
LT_API Tensor argmax(const Input& x, std::optional<Axis> dim = {}, Flag keepdim = false);
LT_API Tensor argmin(const Input& x, std::optional<Axis> dim = {}, Flag keepdim = false);
LT_API ValuesAndIndices max(const Input& x, Axis dim, Flag keepdim = false);
LT_API ValuesAndIndices min(const Input& x, Axis dim, Flag keepdim = false);

LT_API ValuesAndIndices sort(const Input& x, Axis dim = -1, Flag descending = false);
LT_API Tensor argsort(const Input& x, Axis dim = -1, Flag descending = false);
LT_API ValuesAndIndices topk(const Input& x, const Dim& k, Axis dim = -1, Flag largest = true);
/// Where each value would go in the last dimension of `sorted`: before its equals, or after them.
LT_API Tensor searchsorted(const Input& sorted, const Operand& values, Flag right = false);

/// For each element of `x`, whether `y` has it.
LT_API Tensor isin(const Input& x, const Tensor& y);

/// The `k`th smallest, counted from 1.
LT_API ValuesAndIndices kthvalue(const Input& x, const Dim& k, Axis dim = -1, Flag keepdim = false);
/// The lower of the two in the middle, or the first NaN.
LT_API ValuesAndIndices median(const Input& x, Axis dim, Flag keepdim = false);
/// The extreme so far, and where it has last occurred. A NaN stays.
LT_API ValuesAndIndices cummax(const Input& x, Axis dim);
LT_API ValuesAndIndices cummin(const Input& x, Axis dim);

}  // namespace lt
