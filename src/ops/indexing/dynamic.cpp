// Operators that keep or repeat elements as the data says.

#include <lt/ops/dynamic.h>
#include <lt/ops/sort.h>

#include <bit>

#include "base/integer.h"
#include "ir/primitives/rearrangement.h"
#include "ir/primitives/selection.h"
#include "ops/arguments.h"
#include "ops/data_sizes.h"
#include "ops/indexing/indexing.h"
#include "record/measure.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::Relation;
using ops::require;
using ops::to_tensor;
using ops::widened;

namespace {

/// `x` itself. Evaluating it throws if an element is negative.
Expr nonnegative(const Expr& x) { return expect(x, x.like(0) <= x, ir::DataCheck::Kind::count); }

Expr histogram(const Expr& x, const Dim& bins) {
  return {{prim::histogram, ir::Histogram{bins}}, {x}};
}

Expr running_sums(const Expr& x) { return {{prim::cumulative, ir::Cumulative{}}, {x}}; }

void require_line(const Tensor& x, const Dim& length, std::string_view expectation) {
  const auto got = [&] { return describe(x) + " for " + to_string(length); };
  require({Relation::equal, x.rank(), 1, expectation}, got);
  require({Relation::equal, x.dim(0), length, expectation}, got);
}

/// For each place in the result of `repeat_interleave`, the entry that it repeats.
Expr repeated_entries(const Tensor& repeats, const Dim& length, const std::optional<Dim>& bound) {
  ops::require_broadcasts(repeats.shape(), {length});
  // Should the sum overflow, it first turns negative.
  const Expr ends =
      nonnegative(running_sums(nonnegative(ops::indices_of(repeats).broadcast({length}))));
  const Expr last = ends.reduced(prim::reduce_max);
  const Dim total = ops::measured(apply(prim::max, last, last.like(0)), 0, bound);
  return running_sums(histogram(ends, total));
}

}  // namespace

Tensor nonzero(const Input& x) {
  const OpScope scope("nonzero", x);
  const Expr mask = expr_of(x).to(boolean);
  return to_tensor(
      Expr({prim::nonzero, ir::Nonzero{record::count_of(ops::value_of(mask))}}, {mask}));
}

Tensor nonzero_static(const Input& x, const Dim& size, const Dim& fill_value) {
  const OpScope scope("nonzero_static", x);
  record::check_limits(i64, {size, x.rank()});
  return to_tensor(Expr({prim::nonzero, ir::Nonzero{size, ir::Constant::argument(fill_value, i64)}},
                        {expr_of(x).to(boolean)}));
}

Tensor masked_select(const Input& x, const Tensor& mask) {
  const OpScope scope("masked_select", x);
  if (mask.dtype() != boolean)
    fail(ErrorKind::type, "the mask must be bool, but got " + describe(mask));
  const Shape shape = ops::broadcast_shape(x.shape(), mask.shape());
  return to_tensor(entries(prim::unchecked_gather, flat(expr_of(x).broadcast(shape)), 0,
                           ops::true_positions(expr_of(mask).broadcast(shape))));
}

Unique unique(const Input& x) {
  using Result = ir::UniqueResult;
  const OpScope scope("unique", x);
  // The counts cost more than the values, and the inverse more again.
  const std::vector<Expr> all = ir::results_of(prim::unique, {widened(x)}, {0, 0, 1, 2});
  const auto result = [&](Result which) { return all[static_cast<std::size_t>(which)]; };
  const Dim room = ir::product(x.shape());
  const ir::Layout used = ir::row_major(
      {ops::measured(result(Result::count), room.min() > 0 ? 1 : 0, record::bound_from(room))});
  return {to_tensor(result(Result::values).viewed(used), x.dtype()),
          to_tensor(result(Result::inverse)), to_tensor(result(Result::counts).viewed(used))};
}

Unique unique_consecutive(const Input& x) {
  const OpScope scope("unique_consecutive", x);
  const Expr elements = flat(widened(x));
  const Dim& length = elements.shape()[0];
  const Expr i = ir::iota(length);
  const Expr begins =
      (i == i.like(0)) | (elements != entries(prim::unchecked_gather, elements, 0, i - i.like(1)));
  const Expr starts = ops::true_positions(begins);
  const Expr ends = padded(starts, 0, -1, starts.shape()[0], length);
  return {to_tensor(entries(prim::unchecked_gather, flat(expr_of(x)), 0, starts)),
          to_tensor((running_sums(begins.to(i64)) - i.like(1)).reshaped(x.shape())),
          to_tensor(ends - starts)};
}

Tensor nms(const Input& boxes, const Tensor& scores, Real iou_threshold) {
  const OpScope scope("nms", boxes);
  ops::require_real(boxes);
  ops::require_real(scores);
  constexpr std::string_view kBoxes = "the boxes must be rows of four coordinates";
  require({Relation::equal, boxes.rank(), 2, kBoxes}, [&] { return describe(boxes); });
  require({Relation::equal, boxes.dim(1), 4, kBoxes}, [&] { return describe(boxes); });
  require_line(scores, boxes.dim(0), "there must be a score for each box");

  const Expr order = expr_of(argsort(scores, 0, /*descending=*/true));
  const Expr kept(
      {prim::suppress, ir::Suppress{ir::Constant::argument(iou_threshold.value(), f64)}},
      {entries(prim::unchecked_gather, widened(boxes).reshaped({boxes.dim(0), 4}), 0, order)});
  return to_tensor(entries(prim::unchecked_gather, order, 0, ops::true_positions(kept)));
}

Tensor bincount(const Input& x, const std::optional<Tensor>& weights, const Dim& minlength,
                const std::optional<Dim>& bound) {
  const OpScope scope("bincount", x);
  if (is_floating(x.dtype()) || x.dtype() == boolean)
    fail(ErrorKind::type, "the type must be an integer, but got " + describe(x));
  if (x.rank() != 1)
    fail(ErrorKind::shape, "the tensor must have one dimension, but got " + describe(x));
  require({Relation::at_most, 0, minlength, "minlength must not be negative", ErrorKind::value});
  if (weights) require_line(*weights, x.dim(0), "there must be a weight for each element");

  // The lowest of no elements is the highest integer, and their highest the lowest.
  const Expr classes = widened(x);
  const Expr lowest = nonnegative(classes.reduced(prim::reduce_min).to(i64));
  const Expr highest = classes.reduced(prim::reduce_max).to(i64);
  const Expr needed = select(
      lowest <= highest, apply(prim::min, highest, highest.like(kHighest - 1)) + highest.like(1),
      highest.like(0));
  const Dim bins = ops::measured(apply(prim::max, needed, Expr::argument(minlength, i64, {1})),
                                 std::max<std::int64_t>(minlength.min(), 0), bound);
  if (!weights) return to_tensor(histogram(classes, bins));
  const DType type = weights->dtype() == f32 ? f32 : f64;
  return to_tensor(scattered(Expr::literal(0, type, {bins}), checked(classes.to(i64), bins),
                             expr_of(*weights).to(type).reshaped(x.shape()), ir::Combine::add));
}

Tensor repeat_interleave(const Input& x, const Operand& repeats, std::optional<Axis> dim,
                         const std::optional<Dim>& bound) {
  const OpScope scope("repeat_interleave", x);
  const Expr source = dim ? expr_of(x) : flat(expr_of(x));
  const std::int64_t axis = dim ? ops::existing_axis(*dim, x) : 0;
  const std::optional<Scalar>& count = repeats.scalar();
  if (!count) {
    return to_tensor(entries(prim::unchecked_gather, source, axis,
                             repeated_entries(repeats.tensor(), source.shape()[axis], bound)));
  }
  if (count->dtype() != i64)
    fail(ErrorKind::type,
         "the count must be an integer, but got " + std::string(to_string(count->dtype())));
  require(
      {Relation::at_most, 0, count->integer(), "the count must not be negative", ErrorKind::value});
  ir::Layout copies = ir::row_major(source.shape());
  Shape shape = source.shape();
  shape[axis] = shape[axis] * count->integer();
  if (bound)
    require({Relation::at_most, shape[axis], *bound, "the size must not exceed its bound",
             ErrorKind::bound});
  copies.sizes.insert(copies.sizes.begin() + axis + 1, count->integer());
  copies.strides.insert(copies.strides.begin() + axis + 1, 0);
  return to_tensor(source.viewed(std::move(copies)).reshaped(shape));
}

Tensor size_tensor(const Input& x, Axis dim) {
  const OpScope scope("size_tensor", x);
  return to_tensor(Expr::argument(x.dim(dim), i64, {}));
}

}  // namespace lt
