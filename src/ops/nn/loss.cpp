#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/loss.h>
#include <lt/ops/move.h>
#include <lt/ops/reduce.h>

#include "ops/arguments.h"

namespace lt {

using ops::describe;
using ops::fail;
using ops::OpScope;

namespace {

/// In the type that the loss is computed in, so that it is rounded once.
Tensor wide(const Tensor& x) {
  ops::require_real(x);
  return x.to(arithmetic_type(x.dtype()));
}

Tensor reduced(const Tensor& losses, Reduction reduction, DType type) {
  if (reduction == Reduction::none) return losses.to(type);
  return (reduction == Reduction::mean ? mean(losses) : sum(losses)).to(type);
}

/// Reduces `loss(x - target)`.
template <class Loss>
Tensor by_distance(const Tensor& x, const Tensor& target, Reduction reduction, const Loss& loss) {
  return reduced(loss(wide(x) - target), reduction, ops::promote(x.dtype(), target.dtype()));
}

void require_shape(const Tensor& target, const Shape& shape, std::string_view expectation) {
  const auto got = [&] { return describe(target) + " for " + to_string(shape); };
  ops::require({ops::Relation::equal, target.rank(), shape.size(), expectation}, got);
  for (std::size_t i = 0; i < shape.size(); ++i)
    ops::require({ops::Relation::equal, target.dim(i), shape[i], expectation}, got);
}

std::int64_t class_axis(const Tensor& x) {
  ops::existing_axis(0, x);
  return x.rank() == 1 ? 0 : 1;
}

/// The weight of each class, laid along the class axis of `x`.
Tensor class_weights(const Tensor& x, const std::optional<Tensor>& weight) {
  const std::int64_t axis = class_axis(x);
  Shape shape = std::vector<Dim>(x.rank(), 1);
  shape[axis] = x.dim(axis);
  if (!weight) return ones(shape, x.dtype());
  require_shape(*weight, {shape[axis]}, "there must be a weight for each class");
  return wide(*weight).reshape(shape);
}

Tensor for_classes(const Tensor& logarithms, const Tensor& target,
                   const std::optional<Tensor>& weight, const Dim& ignore_index,
                   Reduction reduction, double smoothing) {
  const std::int64_t axis = class_axis(logarithms);
  Shape examples = logarithms.shape();
  examples.erase(examples.begin() + axis);
  require_shape(target, examples, "there must be a target for each example");
  if (is_floating(target.dtype()))
    fail(ErrorKind::type, "the classes must be integers, but got " + describe(target));
  const Tensor given = target.to(i64).reshape(examples);
  const Tensor counts = given != ignore_index;
  const Tensor classes = where(counts, given, 0).unsqueeze(axis);
  const Tensor weights = class_weights(logarithms, weight).expand(logarithms.shape());
  const Tensor own_weight = gather(weights, axis, classes).select(axis, 0);
  Tensor losses = -gather(logarithms, axis, classes).select(axis, 0) * own_weight;
  if (smoothing > 0)
    losses = losses * (1 - smoothing) -
             sum(logarithms * weights, axis) * smoothing / logarithms.dim(axis);
  losses = where(counts, losses, 0);
  if (reduction == Reduction::mean) return sum(losses) / sum(where(counts, own_weight, 0));
  return reduced(losses, reduction, losses.dtype());
}

}  // namespace

Tensor mse_loss(const Input& x, const Tensor& target, Reduction reduction) {
  const OpScope scope("mse_loss", x);
  return by_distance(x, target, reduction, square);
}

Tensor l1_loss(const Input& x, const Tensor& target, Reduction reduction) {
  const OpScope scope("l1_loss", x);
  return by_distance(x, target, reduction, [](const Tensor& error) { return abs(error); });
}

Tensor huber_loss(const Input& x, const Tensor& target, Reduction reduction, Real delta) {
  const OpScope scope("huber_loss", x);
  const double limit = delta.value();
  if (!(limit > 0)) fail(ErrorKind::value, "delta must be positive");
  return by_distance(x, target, reduction, [&](const Tensor& error) {
    return where(abs(error) < limit, square(error) * 0.5, (abs(error) - limit / 2) * limit);
  });
}

Tensor binary_cross_entropy_with_logits(const Input& x, const Tensor& target,
                                        const std::optional<Tensor>& weight, Reduction reduction,
                                        const std::optional<Tensor>& pos_weight) {
  const OpScope scope("binary_cross_entropy_with_logits", x);
  require_shape(target, x.shape(), "the target must have the shape of the logits");
  const Tensor logits = wide(x);
  const Tensor truth = wide(target);
  Tensor positive = logsigmoid(logits);
  if (pos_weight) positive = positive * ((wide(*pos_weight).expand(x.shape()) - 1) * truth + 1);
  const Tensor losses = (1 - truth) * logits - positive;
  return reduced(weight ? losses * weight->expand(x.shape()) : losses, reduction, x.dtype());
}

Tensor nll_loss(const Input& x, const Tensor& target, const std::optional<Tensor>& weight,
                const Dim& ignore_index, Reduction reduction) {
  const OpScope scope("nll_loss", x);
  return for_classes(wide(x), target, weight, ignore_index, reduction, 0).to(x.dtype());
}

Tensor cross_entropy(const Input& x, const Tensor& target, const std::optional<Tensor>& weight,
                     const Dim& ignore_index, Reduction reduction, Real label_smoothing) {
  const OpScope scope("cross_entropy", x);
  const double smoothing = label_smoothing.value();
  if (smoothing < 0 || smoothing > 1) fail(ErrorKind::value, "label_smoothing must be from 0 to 1");
  const std::int64_t axis = class_axis(x);
  const Tensor logarithms = log_softmax(wide(x), axis);
  if (!is_floating(target.dtype()))
    return for_classes(logarithms, target, weight, ignore_index, reduction, smoothing)
        .to(x.dtype());
  require_shape(target, x.shape(), "probabilities must have the shape of the logits");
  const Tensor truth =
      wide(target) * (1 - smoothing) + full({}, smoothing, logarithms.dtype()) / x.dim(axis);
  return reduced(-sum(logarithms * truth * class_weights(logarithms, weight), axis), reduction,
                 x.dtype());
}

}  // namespace lt
