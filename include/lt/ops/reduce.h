#pragma once

// Reductions. An empty `dims` reduces every dimension.

#include <lt/tensor.h>

#include <optional>

namespace lt {

/// Integers and flags sum to `i64`.
LT_API Tensor sum(const Input& x, const Dims& dims = {}, bool keepdim = false);
LT_API Tensor prod(const Input& x, std::optional<Axis> dim = {}, bool keepdim = false);
LT_API Tensor mean(const Input& x, const Dims& dims = {}, bool keepdim = false);
LT_API Tensor amax(const Input& x, const Dims& dims = {}, bool keepdim = false);
LT_API Tensor amin(const Input& x, const Dims& dims = {}, bool keepdim = false);
LT_API Tensor any(const Input& x, const Dims& dims = {}, bool keepdim = false);
LT_API Tensor all(const Input& x, const Dims& dims = {}, bool keepdim = false);
LT_API Tensor softmax(const Input& x, Axis dim);
LT_API Tensor log_softmax(const Input& x, Axis dim);

}  // namespace lt
