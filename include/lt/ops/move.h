#pragma once

// Operators that move elements into a new tensor. An index out of range throws from the
// evaluation that meets it.

#include <lt/tensor.h>

namespace lt {

LT_API Tensor clone(const Input& x);
LT_API Tensor gather(const Input& x, Axis dim, const Tensor& index);
LT_API Tensor index_select(const Input& x, Axis dim, const Tensor& index);
/// The rows of `weight` that `indices` names.
LT_API Tensor embedding(const Input& weight, const Tensor& indices);

}  // namespace lt
