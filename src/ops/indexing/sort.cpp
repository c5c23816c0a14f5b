#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/move.h>
#include <lt/ops/sort.h>
#include <lt/ops/view.h>

#include <limits>

#include "ir/primitives/differentiation.h"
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

/// The entries at `indices`, of which there is one along `dim`.
ValuesAndIndices chosen(const Tensor& x, Axis dim, const Tensor& indices, bool keepdim) {
  const Tensor values = gather(x, dim, indices);
  if (keepdim || x.rank() == 0) return {values, indices.clone()};
  return {values.select(dim, 0), indices.select(dim, 0).clone()};
}

ValuesAndIndices running_extreme(const Tensor& x, Axis dim, bool maximum) {
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  const Expr elements = ops::at_least_1d(widened(x));
  const std::int64_t last = elements.rank() - 1;
  const Expr where =
      Expr({prim::running_extreme, ir::RunningExtreme{maximum}}, {elements.transposed(axis, last)})
          .transposed(axis, last);
  return {to_tensor(looked_up(prim::unchecked_gather, elements, axis, where).reshaped(x.shape()),
                    x.dtype()),
          to_tensor(where.reshaped(x.shape()))};
}

}  // namespace

Tensor argmax(const Input& x, std::optional<Axis> dim, Flag keepdim) {
  const OpScope scope("argmax", x);
  return arg_extreme(prim::first_max, x, dim, keepdim);
}

Tensor argmin(const Input& x, std::optional<Axis> dim, Flag keepdim) {
  const OpScope scope("argmin", x);
  return arg_extreme(prim::first_min, x, dim, keepdim);
}

ValuesAndIndices max(const Input& x, Axis dim, Flag keepdim) {
  const OpScope scope("max", x);
  return find_extreme(prim::first_max, x, dim, keepdim);
}

ValuesAndIndices min(const Input& x, Axis dim, Flag keepdim) {
  const OpScope scope("min", x);
  return find_extreme(prim::first_min, x, dim, keepdim);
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

Tensor isin(const Input& x, const Tensor& y) {
  const OpScope scope("isin", x);
  const DType type = ops::promote(x.dtype(), y.dtype());
  ops::reject_boolean(type);
  // A NaN would mislead the search, so another element, if there is one, stands in for it.
  const Expr given = flat(expr_of(y).to(type).to(arithmetic_type(type)));
  const Expr sorted = expr_of(sort(to_tensor(given)).values);
  const Expr smallest =
      entries(prim::unchecked_gather, sorted, 0, Expr::literal(0, i64, sorted.shape()));
  const Expr is_number = sorted == sorted;  // NOLINT(misc-redundant-expression): false for NaN.
  const Expr largest = select(is_number, sorted, smallest).reduced(prim::reduce_max);
  const Expr table = select(is_number, sorted, largest.broadcast(sorted.shape()));
  const Expr wanted = flat(expr_of(x).to(type).to(table.dtype()));
  const Expr place({prim::search, ir::Search{}}, {table, wanted});
  const Expr found = (place < place.like(table.shape()[0])) &
                     (entries(prim::unchecked_gather, table, 0, place) == wanted);
  return to_tensor(found.reshaped(x.shape()));
}

ValuesAndIndices kthvalue(const Input& x, const Dim& k, Axis dim, Flag keepdim) {
  const OpScope scope("kthvalue", x);
  ops::require({Relation::at_most, 1, k, "k counts from 1", ErrorKind::index});
  const Tensor order = topk(x, k, dim, /*largest=*/false).indices;
  return chosen(x, dim, x.rank() == 0 ? order : order.narrow(dim, k - 1, 1), keepdim);
}

ValuesAndIndices median(const Input& x, Axis dim, Flag keepdim) {
  const OpScope scope("median", x);
  const auto [largest, first_largest] = max(x, dim, /*keepdim=*/true);
  const Dim middle = x.rank() == 0 ? 1 : (x.dim(dim) + 1) / 2;
  return chosen(
      x, dim,
      where(isnan(largest), first_largest, kthvalue(x, middle, dim, /*keepdim=*/true).indices),
      keepdim);
}

ValuesAndIndices cummax(const Input& x, Axis dim) {
  const OpScope scope("cummax", x);
  return running_extreme(x, dim, /*maximum=*/true);
}

ValuesAndIndices cummin(const Input& x, Axis dim) {
  const OpScope scope("cummin", x);
  return running_extreme(x, dim, /*maximum=*/false);
}

}  // namespace lt
