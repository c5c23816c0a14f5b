#pragma once

// Losses. `x` is the model's answer, and `target` the right one.

#include <lt/tensor.h>

#include <cstdint>
#include <optional>

namespace lt {

/// How the losses of the elements become the result.
enum class Reduction : std::uint8_t { none, mean, sum };

LT_API Tensor mse_loss(const Input& x, const Tensor& target, Reduction reduction = Reduction::mean);
LT_API Tensor l1_loss(const Input& x, const Tensor& target, Reduction reduction = Reduction::mean);
/// Quadratic up to a distance of `delta`, and linear from there on.
LT_API Tensor huber_loss(const Input& x, const Tensor& target,
                         Reduction reduction = Reduction::mean, Real delta = 1.0);
/// `weight` scales each element's loss, and `pos_weight` only that of the positive class.
LT_API Tensor binary_cross_entropy_with_logits(const Input& x, const Tensor& target,
                                               const std::optional<Tensor>& weight = {},
                                               Reduction reduction = Reduction::mean,
                                               const std::optional<Tensor>& pos_weight = {});
/// `x` has the logarithms of probabilities, as [classes] or [batch, classes, ...]. `target` has a
/// class for each example, and `weight` a factor for each class, by which a mean is weighted too.
LT_API Tensor nll_loss(const Input& x, const Tensor& target,
                       const std::optional<Tensor>& weight = {}, const Dim& ignore_index = -100,
                       Reduction reduction = Reduction::mean);
/// The same for logits. `target` may also have probabilities, in the shape of `x`.
LT_API Tensor cross_entropy(const Input& x, const Tensor& target,
                            const std::optional<Tensor>& weight = {},
                            const Dim& ignore_index = -100, Reduction reduction = Reduction::mean,
                            Real label_smoothing = 0.0);

}  // namespace lt
