// Operators that read where a tensor of indices says.

#include <lt/ops/elementwise.h>
#include <lt/ops/move.h>

#include "ir/integer.h"
#include "ops/data_sizes.h"
#include "ops/indexing.h"

namespace lt {

using ops::Call;
using ops::describe;
using ops::Expr;
using ops::fail;
using ops::Op;

Tensor gather(const Input& x, Axis dim, const Tensor& index) {
  const Call call("gather", x);
  return gather_from(Expr::of(x), x, dim, index).tensor();
}

Tensor index_select(const Input& x, Axis dim, const Tensor& index) {
  const Call call("index_select", x);
  return select_from(Expr::of(x), x, dim, index).tensor();
}

Tensor embedding(const Input& weight, const Tensor& indices) {
  const Call call("embedding", weight);
  const Expr table = Expr::of(weight);
  if (table.rank() != 2)
    fail(ErrorKind::shape, "the weight must have two dimensions, but got " + describe(weight));
  const Expr positions = ops::indices_of(indices);
  Shape shape = positions.shape();
  shape.push_back(table.shape()[1]);
  return entries(Op::gather, table, 0, flat(positions)).reshaped(shape).tensor();
}

Tensor one_hot(const Input& x, const Dim& num_classes, const std::optional<Dim>& bound) {
  const Call call("one_hot", x);
  if (x.dtype() != i64) fail(ErrorKind::type, "the classes must be i64, but got " + describe(x));
  if (ir::same(num_classes, -1)) {
    // A negative class is named by the check of the classes.
    return one_hot(x, measured(Expr::of(clamp(x.amax(), 0, ir::kHighest - 1) + 1), 1, bound));
  }
  ops::require({ops::Relation::at_most, 1, num_classes, "the number of classes must be positive",
                ErrorKind::value},
               [&] { return to_string(num_classes); });
  Shape shape = x.shape();
  shape.push_back(1);
  const Expr classes = checked(Expr::of(x), num_classes).reshaped(shape);
  shape.back() = num_classes;
  return (classes.broadcast(shape) == ops::coordinate(shape, x.rank())).tensor(i64);
}

Tensor dynamic_slice(const Input& x, Axis dim, const Tensor& start, const Dim& length) {
  const Call call("dynamic_slice", x);
  return entries(Op::gather, Expr::of(x), ops::existing_axis(dim, x),
                 ops::range_from(start, length))
      .tensor();
}

}  // namespace lt
