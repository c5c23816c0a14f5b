#include <lt/ops/sort.h>
#include <lt/ops/view.h>

#include <limits>

#include "ir/primitives/selection.h"
#include "ops/indexing/indexing.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::Op;
using ops::OpScope;
using ops::Relation;
using ops::to_tensor;
using ops::widened;

namespace {

/// The extreme along a dimension, and where it first occurs.
ValuesAndIndices find_extreme(Op reduction, const Tensor& x, Axis dim, Flag keepdim) {
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  const Expr elements = ops::at_least_1d(widened(x));
  const std::int64_t last = elements.rank() - 1;
  const Expr rows = elements.transposed(axis, last);
  ops::require(
      {Relation::at_most, 1, rows.shape().back(), "the reduced dimension must not be empty"},
      [&] { return describe(x); });
  const Expr extreme = rows.reduced(reduction);
  const Expr found = (rows == extreme.broadcast(rows.shape())) | apply(prim::ne, rows, rows);
  const Expr position = ir::coordinate(rows.shape(), last);
  const Expr first =
      select(found, position, position.like(std::numeric_limits<std::int64_t>::max()))
          .reduced(prim::reduce_min);
  Shape shape = x.shape();
  if (!shape.empty()) shape[axis] = 1;
  if (!shape.empty() && !keepdim) shape.erase(shape.begin() + axis);
  return {to_tensor(extreme.transposed(axis, last).reshaped(shape), x.dtype()),
          to_tensor(first.transposed(axis, last).reshaped(shape))};
}

Tensor arg_extreme(Op reduction, const Tensor& x, std::optional<Axis> dim, Flag keepdim) {
  ops::reject_boolean(x.dtype());
  if (dim) return find_extreme(reduction, x, *dim, keepdim).indices;
  return find_extreme(reduction, to_tensor(flat(expr_of(x))), 0, false)
      .indices.view(std::vector<Dim>(keepdim ? x.rank() : 0, 1));
}

ValuesAndIndices first_in_order(const Tensor& x, Axis dim, const std::optional<Dim>& count,
                                bool descending) {
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  const Expr elements = ops::at_least_1d(expr_of(x));
  const std::int64_t last = elements.rank() - 1;
  const Dim k = count.value_or(elements.shape()[axis]);
  const auto got = [&] { return to_string(k) + " for " + describe(x); };
  ops::require({Relation::at_most, 0, k, "k must not be negative", ErrorKind::index}, got);
  ops::require({Relation::at_most, k, elements.shape()[axis], "k must not exceed the dimension",
                ErrorKind::index},
               got);
  const Expr keys = elements.to(arithmetic_type(x.dtype())).transposed(axis, last);
  const Expr order =
      Expr({prim::argsort, ir::Argsort{k, descending}}, {keys}).transposed(axis, last);
  const Shape shape = x.rank() == 0 && ir::same(k, 1) ? Shape() : order.shape();
  return {to_tensor(looked_up(prim::unchecked_gather, elements, axis, order).reshaped(shape)),
          to_tensor(order.reshaped(shape))};
}

}  // namespace

Tensor argmax(const Input& x, std::optional<Axis> dim, Flag keepdim) {
  const OpScope scope("argmax", x);
  return arg_extreme(prim::reduce_max, x, dim, keepdim);
}

Tensor argmin(const Input& x, std::optional<Axis> dim, Flag keepdim) {
  const OpScope scope("argmin", x);
  return arg_extreme(prim::reduce_min, x, dim, keepdim);
}

ValuesAndIndices max(const Input& x, Axis dim, Flag keepdim) {
  const OpScope scope("max", x);
  return find_extreme(prim::reduce_max, x, dim, keepdim);
}

ValuesAndIndices min(const Input& x, Axis dim, Flag keepdim) {
  const OpScope scope("min", x);
  return find_extreme(prim::reduce_min, x, dim, keepdim);
}

ValuesAndIndices sort(const Input& x, Axis dim, Flag descending) {
  const OpScope scope("sort", x);
  return first_in_order(x, dim, std::nullopt, descending);
}

Tensor argsort(const Input& x, Axis dim, Flag descending) {
  const OpScope scope("argsort", x);
  return sort(x, dim, descending).indices;
}

ValuesAndIndices topk(const Input& x, const Dim& k, Axis dim, Flag largest) {
  const OpScope scope("topk", x);
  ops::reject_boolean(x.dtype());
  return first_in_order(x, dim, k, largest);
}

Tensor searchsorted(const Input& sorted, const Operand& values, Flag right) {
  const OpScope scope("searchsorted", sorted);
  const Operand table = sorted;
  const DType promoted = ops::result_type({&table, &values});
  // A number must not wrap into a narrow table's type.
  const DType type =
      is_floating(promoted) || (values.is_tensor() && values.tensor().rank() > 0) ? promoted : i64;
  const Shape shape = ops::broadcast_shape({&values});
  ops::existing_axis(-1, sorted);
  Shape rows = sorted.shape();
  rows.back() = sorted.rank() == 1 || shape.empty() ? ir::product(shape) : shape.back();
  if (sorted.rank() > 1) {
    constexpr std::string_view kAgree = "the tensors must agree in all sizes but the last";
    const auto got = [&] { return describe(sorted) + " and " + to_string(shape); };
    ops::require({Relation::equal, shape.size(), rows.size(), kAgree}, got);
    for (std::size_t i = 0; i < rows.size(); ++i)
      ops::require({Relation::equal, shape[i], rows[i], kAgree}, got);
  }
  const Expr known = ops::operand_as(table, type, arithmetic_type(type), sorted.shape());
  const Expr wanted = ops::operand_as(values, type, known.dtype(), shape).reshaped(rows);
  return to_tensor(Expr({prim::search, ir::Search{right}}, {known, wanted}).reshaped(shape));
}

}  // namespace lt
