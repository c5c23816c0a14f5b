// Operators that write where a tensor of indices says. Each finds its targets by applying the
// matching read to the positions of the tensor's elements.

#include <lt/lt.h>
#include <limits>

#include "ops/indexing/targets.h"

namespace lt {

using ir::Combine;
using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::OpScope;
using ops::Relation;
using ops::Targets;
using ops::View;

namespace {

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

/// The first of the last dimensions that the index covers whole, and is only broadcast along.
std::int64_t first_repeated(const Tensor& x, std::int64_t axis, const Tensor& index) {
  // An index that is refused is left as it is, for the message.
  if (index.rank() != x.rank() || (index.dtype() != i64 && index.dtype() != i32)) return x.rank();
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < x.rank(); ++i) {
    if (i != axis && !ir::provably_le(index.dim(i), x.dim(i))) return x.rank();
    const bool repeats = ir::same(View::of(index).layout.strides[i], 0) || ir::same(x.dim(i), 1);
    if (i == axis || !repeats || !ir::same(index.dim(i), x.dim(i))) first = i + 1;
  }
  return first;
}

Tensor put_elements(const Tensor& x, Axis dim, const Tensor& index, const Operand& source,
                    Combine combine) {
  const Targets targets(x, first_repeated(x, ops::axis_of(dim, x.rank()), index));
  const Expr where = ops::gather_from(targets.starts(), x, dim, targets.heads(index));
  if (source.is_tensor()) return put(x, where, covered(x, index, source.tensor()), combine);
  ops::require_single(source, x.dtype());
  return put(x, where, ops::operand_as(source, x.dtype(), x.dtype(), index.shape()), combine);
}

/// `source` must have the shape of the entries that `index` names.
Tensor put_entries(const Tensor& x, Axis dim, const Tensor& index, const Tensor& source,
                   Combine combine) {
  const Targets targets(x, ops::axis_of(dim, x.rank()) + 1);
  const Expr where = ops::select_from(targets.starts(), x, dim, index);
  ops::require_same_type(x, source);
  const Shape shape = targets.source_shape(where);
  const Shape wanted = shape.empty() ? Shape{1} : shape;
  const Expr values = ops::at_least_1d(expr_of(source));
  constexpr std::string_view kShape =
      "the source must have the shape of the entries that it goes to";
  const auto got = [&] { return describe(source) + " for " + to_string(shape); };
  ops::require({Relation::equal, wanted.size(), values.rank(), kShape}, got);
  for (std::size_t i = 0; i < wanted.size(); ++i)
    ops::require({Relation::equal, values.shape()[i], wanted[i], kShape}, got);
  return put(x, where, values.reshaped(shape), combine);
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
    // Any of its own operands is a neutral start for a minimum or maximum, but would take a share
    // of a real one's gradient.
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const Operand extreme = is_floating(x.dtype())
                                ? Operand(reduce == Reduce::amax ? -kInfinity : kInfinity)
                                : Operand(source);
    const Operand start = accumulates(combine) ? Operand(combine == Combine::add ? 0 : 1) : extreme;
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
  return put_entries(clone(x), dim, index, source, Combine::add);
}

Tensor index_copy_(const Input& x, Axis dim, const Tensor& index, const Tensor& source) {
  const OpScope scope("index_copy_", x);
  return put_entries(x, dim, index, source, Combine::replace);
}

Tensor dynamic_update_slice(const Input& x, Axis dim, const Tensor& start, const Tensor& update) {
  const OpScope scope("dynamic_update_slice", x);
  const std::int64_t axis = ops::existing_axis(dim, x);
  const Tensor index = ops::to_tensor(ops::range_from(start, update.dim(axis)));
  return put_entries(clone(x), axis, index, update, Combine::replace);
}

}  // namespace lt
