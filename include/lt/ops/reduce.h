#pragma once

// Reductions. An empty `dims` reduces every dimension.

#include <lt/tensor.h>

#include <optional>

namespace lt {

/// Integers and flags sum to `i64`.
LT_API Tensor sum(const Input& x, const Dims& dims = {}, Flag keepdim = false);
LT_API Tensor prod(const Input& x, std::optional<Axis> dim = {}, Flag keepdim = false);
LT_API Tensor mean(const Input& x, const Dims& dims = {}, Flag keepdim = false);
LT_API Tensor amax(const Input& x, const Dims& dims = {}, Flag keepdim = false);
LT_API Tensor amin(const Input& x, const Dims& dims = {}, Flag keepdim = false);
LT_API Tensor any(const Input& x, const Dims& dims = {}, Flag keepdim = false);
LT_API Tensor all(const Input& x, const Dims& dims = {}, Flag keepdim = false);
LT_API Tensor count_nonzero(const Input& x, const Dims& dims = {});
LT_API Tensor logsumexp(const Input& x, const Dims& dims = {}, Flag keepdim = false);
/// The squares are divided by their count less `correction`.
LT_API Tensor var(const Input& x, const Dims& dims = {}, std::optional<Real> correction = 1,
                  Flag keepdim = false);
LT_API Tensor std(const Input& x, const Dims& dims = {}, std::optional<Real> correction = 1,
                  Flag keepdim = false);
LT_API Tensor cumsum(const Input& x, Axis dim);
LT_API Tensor cumprod(const Input& x, Axis dim);
LT_API Tensor softmax(const Input& x, Axis dim);
LT_API Tensor log_softmax(const Input& x, Axis dim);

LT_API Tensor logcumsumexp(const Input& x, Axis dim);
/// The sum of a matrix's diagonal.
LT_API Tensor trace(const Input& x);
/// Each entry along `dim` less the one before it, `n` times over.
LT_API Tensor diff(const Input& x, const Dim& n = 1, Axis dim = -1);

}  // namespace lt
