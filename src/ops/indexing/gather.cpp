// Operators that read where a tensor of indices says.

#include <lt/ops/elementwise.h>
#include <lt/ops/move.h>

#include "base/integer.h"
#include "ops/data_sizes.h"
#include "ops/indexing/indexing.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;

Tensor gather(const Input& x, Axis dim, const Tensor& index) {
  const OpScope scope("gather", x);
  return to_tensor(ops::gather_from(expr_of(x), x, dim, index));
}

Tensor index_select(const Input& x, Axis dim, const Tensor& index) {
  const OpScope scope("index_select", x);
  return to_tensor(ops::select_from(expr_of(x), x, dim, index));
}

Tensor embedding(const Input& weight, const Tensor& indices) {
  const OpScope scope("embedding", weight);
  const Expr table = expr_of(weight);
  if (table.rank() != 2)
    fail(ErrorKind::shape, "the weight must have two dimensions, but got " + describe(weight));
  const Expr positions = ops::indices_of(indices);
  Shape shape = positions.shape();
  shape.push_back(table.shape()[1]);
  return to_tensor(entries(prim::gather, table, 0, flat(positions)).reshaped(shape));
}

Tensor one_hot(const Input& x, const Dim& num_classes, const std::optional<Dim>& bound) {
  const OpScope scope("one_hot", x);
  if (x.dtype() != i64) fail(ErrorKind::type, "the classes must be i64, but got " + describe(x));
  if (ir::same(num_classes, -1)) {
    // A negative class is named by the check of the classes.
    return one_hot(x, ops::measured(expr_of(clamp(x.amax(), 0, kHighest - 1) + 1), 1, bound));
  }
  ops::require({ops::Relation::at_most, 1, num_classes, "the number of classes must be positive",
                ErrorKind::value},
               [&] { return to_string(num_classes); });
  Shape shape = x.shape();
  shape.push_back(1);
  const Expr classes = checked(expr_of(x), num_classes).reshaped(shape);
  shape.back() = num_classes;
  return to_tensor(classes.broadcast(shape) == ir::coordinate(shape, x.rank()), i64);
}

Tensor dynamic_slice(const Input& x, Axis dim, const Tensor& start, const Dim& length) {
  const OpScope scope("dynamic_slice", x);
  return to_tensor(entries(prim::gather, expr_of(x), ops::existing_axis(dim, x),
                           ops::range_from(start, length)));
}

}  // namespace lt
