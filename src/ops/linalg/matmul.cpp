// Matrix products.

#include <lt/ops/elementwise.h>
#include <lt/ops/nn.h>

#include "ir/primitives/products.h"
#include "ops/arguments.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::OpScope;
using ops::to_tensor;
using ops::widened;

namespace {

/// [batch..., m, k] by [batch..., k, n].
Expr batched(const Expr& a, const Expr& b) {
  return is_floating(a.dtype()) ? apply(prim::matmul, a, b) : matmul_by_reduction(a, b);
}

Shape joined(Shape batch, const Dim& rows, const Dim& columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

/// PyTorch's `matmul`, not yet rounded. `y` is `second` as it takes part.
Expr product(const Tensor& first, const Tensor& second, const Expr& y) {
  ops::require_same_type(first, second);
  ops::reject_boolean(first.dtype());
  const auto got = [&] { return describe(first) + " and " + describe(second); };
  const Expr x = widened(first);
  if (x.rank() == 0 || y.rank() == 0)
    ops::fail(ErrorKind::shape, "both tensors must have a dimension, but got " + got());
  const Dim& k = x.shape().back();
  const Dim n = y.rank() == 1 ? 1 : y.shape().back();
  ops::require({ops::Relation::equal, k, y.shape()[std::max<std::int64_t>(y.rank() - 2, 0)],
                "the inner sizes must match"},
               got);

  Shape shape = std::vector<Dim>(x.shape().begin(), x.shape().end() - 1);
  if (y.rank() <= 2) {
    // One tall product uses each part of `y` for longer than many short ones.
    const Expr rows = x.reshaped({ir::product(shape), k});
    if (y.rank() == 2) shape.push_back(n);
    return batched(rows, y.reshaped({k, n})).reshaped(shape);
  }
  const Dim m = x.rank() == 1 ? 1 : shape.back();
  if (x.rank() > 1) shape.pop_back();
  const Shape y_batch = std::vector<Dim>(y.shape().begin(), y.shape().end() - 2);
  const Shape batch = ops::broadcast_shape(shape, y_batch);
  const Expr result = batched(x.reshaped(joined(shape, m, k)).broadcast(joined(batch, m, k)),
                              y.reshaped(joined(y_batch, k, n)).broadcast(joined(batch, k, n)));
  shape = joined(batch, m, n);
  if (x.rank() == 1) shape.erase(shape.end() - 2);
  return result.reshaped(shape);
}

}  // namespace

Tensor matmul(const Input& x, const Tensor& y) {
  const OpScope scope("matmul", x);
  return to_tensor(product(x, y, widened(y)), x.dtype());
}

Tensor linear(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  const OpScope scope("linear", x);
  const Expr w = widened(weight);
  if (w.rank() > 2)
    ops::fail(ErrorKind::shape,
              "the weight must have one or two dimensions, but got " + describe(weight));
  const Expr result = product(x, weight, w.rank() == 2 ? w.transposed(0, 1) : w);
  if (!bias) return to_tensor(result, x.dtype());
  ops::require_same_type(x, *bias);
  ops::require_broadcasts(bias->shape(), result.shape());
  return to_tensor(result + widened(*bias).broadcast(result.shape()), x.dtype());
}

Tensor outer(const Input& x, const Tensor& y) {
  const OpScope scope("outer", x);
  if (x.rank() != 1 || y.rank() != 1)
    ops::fail(ErrorKind::shape, "both tensors must have one dimension, but got " + describe(x) +
                                    " and " + describe(y));
  return x.unsqueeze(1) * y;
}

}  // namespace lt
