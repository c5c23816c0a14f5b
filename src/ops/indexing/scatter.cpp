// Operators that write where a tensor of indices says. Each finds its targets by applying the
// matching read to the positions of the tensor's elements.

#include <lt/lt.h>

#include "ops/indexing/indexing.h"

namespace lt {

using ir::Combine;
using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::OpScope;
using ops::Relation;
using ops::View;

namespace {

Expr positions_in(const Tensor& x) { return record::expr_of(View::of(x).positions()); }

Tensor put(const Tensor& x, const Expr& where, const Expr& source, Combine combine) {
  View::of(x).scatter(ops::value_of(where), ops::value_of(source), combine);
  return x;
}

/// The corner of `source` that `index` covers.
Expr covered(const Tensor& x, const Tensor& index, const Tensor& source) {
  ops::require_same_type(x, source);
  if (ir::same(ir::product(index.shape()), 0)) return Expr::literal(0, x.dtype(), index.shape());
  const Expr values = ops::at_least_1d(expr_of(source));
  const Shape shape = index.rank() == 0 ? Shape{1} : index.shape();
  constexpr std::string_view kInside = "the index must have the source's rank, and be no larger";
  const auto got = [&] { return describe(index) + " and " + describe(source); };
  ops::require({Relation::equal, shape.size(), values.rank(), kInside}, got);
  for (std::size_t i = 0; i < shape.size(); ++i)
    ops::require({Relation::at_most, shape[i], values.shape()[i], kInside}, got);
  return values.viewed({shape, ir::row_major(values.shape()).strides, 0}).reshaped(index.shape());
}

Tensor put_elements(const Tensor& x, Axis dim, const Tensor& index, const Operand& source,
                    Combine combine) {
  const Expr where = ops::gather_from(positions_in(x), x, dim, index);
  if (source.is_tensor()) return put(x, where, covered(x, index, source.tensor()), combine);
  ops::require_single(source, x.dtype());
  return put(x, where, ops::operand_as(source, x.dtype(), x.dtype(), where.shape()), combine);
}

/// `source` must have the shape of `where`.
Tensor put_entries(const Tensor& x, const Expr& where, const Tensor& source, Combine combine) {
  ops::require_same_type(x, source);
  const Shape wanted = ops::at_least_1d(where).shape();
  const Expr values = ops::at_least_1d(expr_of(source));
  constexpr std::string_view kShape =
      "the source must have the shape of the entries that it goes to";
  const auto got = [&] { return describe(source) + " for " + to_string(where.shape()); };
  ops::require({Relation::equal, wanted.size(), values.rank(), kShape}, got);
  for (std::size_t i = 0; i < wanted.size(); ++i)
    ops::require({Relation::equal, values.shape()[i], wanted[i], kShape}, got);
  return put(x, where, values.reshaped(where.shape()), combine);
}

}  // namespace

Tensor scatter(const Input& x, Axis dim, const Tensor& index, const Operand& source) {
  const OpScope scope("scatter", x);
  return put_elements(clone(x), dim, index, source, Combine::replace);
}

Tensor scatter_add_(const Input& x, Axis dim, const Tensor& index, const Tensor& source) {
  const OpScope scope("scatter_add_", x);
  return put_elements(x, dim, index, source, Combine::add);
}

Tensor scatter_add(const Input& x, Axis dim, const Tensor& index, const Tensor& source) {
  const OpScope scope("scatter_add", x);
  return scatter_add_(clone(x), dim, index, source);
}

Tensor scatter_reduce(const Input& x, Axis dim, const Tensor& index, const Tensor& source,
                      Reduce reduce, Flag include_self) {
  const OpScope scope("scatter_reduce", x);
  // The sum is rounded only after its division.
  if (const DType wide = arithmetic_type(x.dtype());
      reduce == Reduce::mean && is_floating(wide) && wide != x.dtype()) {
    ops::require_same_type(x, source);
    return scatter_reduce(x.to(wide), dim, index, source.to(wide), reduce, include_self)
        .to(x.dtype());
  }
  Combine combine = reduce == Reduce::prod ? Combine::multiply : Combine::add;
  if (reduce == Reduce::amax) combine = Combine::maximum;
  if (reduce == Reduce::amin) combine = Combine::minimum;
  const Tensor result = clone(x);
  if (!include_self) {
    // Any of its own operands is a neutral start for a minimum or maximum.
    const Operand start =
        accumulates(combine) ? Operand(combine == Combine::add ? 0 : 1) : Operand(source);
    put_elements(result, dim, index, start, Combine::replace);
  }
  put_elements(result, dim, index, source, combine);
  if (reduce != Reduce::mean) return clone(result);
  const Tensor counts =
      put_elements(full(x.shape(), include_self ? 1 : 0), dim, index, 1, Combine::add);
  const Tensor divisor = maximum(counts, 1);
  return (is_floating(x.dtype()) ? result / divisor : div(result.to(i64), divisor, Rounding::floor))
      .to(x.dtype());
}

Tensor index_add(const Input& x, Axis dim, const Tensor& index, const Tensor& source) {
  const OpScope scope("index_add", x);
  const Tensor result = clone(x);
  return put_entries(result, ops::select_from(positions_in(result), x, dim, index), source,
                     Combine::add);
}

Tensor index_copy_(const Input& x, Axis dim, const Tensor& index, const Tensor& source) {
  const OpScope scope("index_copy_", x);
  return put_entries(x, ops::select_from(positions_in(x), x, dim, index), source, Combine::replace);
}

Tensor dynamic_update_slice(const Input& x, Axis dim, const Tensor& start, const Tensor& update) {
  const OpScope scope("dynamic_update_slice", x);
  const std::int64_t axis = ops::existing_axis(dim, x);
  const Tensor result = clone(x);
  const Expr where =
      entries(prim::gather, positions_in(result), axis, ops::range_from(start, update.dim(axis)));
  return put_entries(result, where, update, Combine::replace);
}

}  // namespace lt
