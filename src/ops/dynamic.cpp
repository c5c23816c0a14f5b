// Operators that keep or repeat elements as the data says.

#include <lt/ops/dynamic.h>
#include <lt/ops/sort.h>

#include <bit>

#include "ir/integer.h"
#include "ir/plan.h"
#include "ops/arguments.h"
#include "ops/data_sizes.h"
#include "ops/indexing.h"
#include "runtime/measure.h"

namespace lt {

using ops::Call;
using ops::describe;
using ops::Expr;
using ops::fail;
using ops::Op;
using ops::Relation;
using ops::require;

namespace {

/// `x` itself. Evaluating it throws if an element is negative.
Expr nonnegative(const Expr& x) {
  return {{.op = Op::expect, .option = static_cast<int>(ir::DataCheck::Kind::count)},
          {x, x.like(0) <= x}};
}

Expr histogram(const Expr& x, const Dim& bins) { return {{Op::histogram, {i64, {bins}}}, {x}}; }

Expr running_sums(const Expr& x) { return apply(Op::scan, x); }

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
  const Expr last = ends.reduced(Op::reduce_max);
  const Dim total = ops::measured(apply(Op::max, last, last.like(0)), 0, bound);
  return running_sums(histogram(ends, total));
}

}  // namespace

Tensor nonzero(const Input& x) {
  const Call call("nonzero", x);
  const Expr mask = Expr::of(x).to(boolean);
  return Expr({Op::nonzero, {i64, {runtime::count_of(mask.value())}}}, {mask}).tensor();
}

Tensor nonzero_static(const Input& x, const Dim& size, const Dim& fill_value) {
  const Call call("nonzero_static", x);
  runtime::check_limits(i64, {size, x.rank()});
  return Expr({Op::nonzero, {i64, {size}}, {}, fill_value}, {Expr::of(x).to(boolean)},
              {.from_caller = true})
      .tensor();
}

Tensor masked_select(const Input& x, const Tensor& mask) {
  const Call call("masked_select", x);
  if (mask.dtype() != boolean)
    fail(ErrorKind::type, "the mask must be bool, but got " + describe(mask));
  const Shape shape = ops::broadcast_shape(x.shape(), mask.shape());
  return entries(Op::pick, flat(Expr::of(x).broadcast(shape)), 0,
                 true_positions(Expr::of(mask).broadcast(shape)))
      .tensor();
}

Unique unique(const Input& x) {
  using Result = ir::UniqueResult;
  const Call call("unique", x);
  const Expr all = apply(Op::unique, Expr::widened(x));
  const Dim room = ir::product(x.shape());
  const Expr values = result_of(all, Result::values, {all.dtype(), {room}}, 0);
  const Expr counts = result_of(all, Result::counts, {i64, {room}}, 1);
  const Expr inverse = result_of(all, Result::inverse, {i64, x.shape()}, 2);
  const ir::Layout used = ir::row_major({ops::measured(result_of(all, Result::count, {i64, {}}, 0),
                                                       room.min() > 0 ? 1 : 0, room.max())});
  return {values.viewed(used).tensor(x.dtype()), inverse.tensor(), counts.viewed(used).tensor()};
}

Unique unique_consecutive(const Input& x) {
  const Call call("unique_consecutive", x);
  const Expr elements = flat(Expr::widened(x));
  const Dim& length = elements.shape()[0];
  const Expr i = ops::iota(length);
  const Expr begins =
      (i == i.like(0)) | (elements != entries(Op::pick, elements, 0, i - i.like(1)));
  const Expr starts = true_positions(begins);
  const Expr ends = padded(starts, 0, -1, starts.shape()[0], length);
  return {entries(Op::pick, flat(Expr::of(x)), 0, starts).tensor(),
          (running_sums(begins.to(i64)) - i.like(1)).reshaped(x.shape()).tensor(),
          (ends - starts).tensor()};
}

Tensor nms(const Input& boxes, const Tensor& scores, Real iou_threshold) {
  const Call call("nms", boxes);
  ops::require_real(boxes);
  ops::require_real(scores);
  constexpr std::string_view kBoxes = "the boxes must be rows of four coordinates";
  require({Relation::equal, boxes.rank(), 2, kBoxes}, [&] { return describe(boxes); });
  require({Relation::equal, boxes.dim(1), 4, kBoxes}, [&] { return describe(boxes); });
  require_line(scores, boxes.dim(0), "there must be a score for each box");

  const Expr order = Expr::of(argsort(scores, 0, /*descending=*/true));
  const Expr kept({.op = Op::suppress, .value = std::bit_cast<std::int64_t>(iou_threshold.value())},
                  {entries(Op::pick, Expr::widened(boxes).reshaped({boxes.dim(0), 4}), 0, order)},
                  {.from_caller = true});
  return entries(Op::pick, order, 0, true_positions(kept)).tensor();
}

Tensor bincount(const Input& x, const std::optional<Tensor>& weights, const Dim& minlength,
                const std::optional<Dim>& bound) {
  const Call call("bincount", x);
  if (is_floating(x.dtype()) || x.dtype() == boolean)
    fail(ErrorKind::type, "the type must be an integer, but got " + describe(x));
  if (x.rank() != 1)
    fail(ErrorKind::shape, "the tensor must have one dimension, but got " + describe(x));
  require({Relation::at_most, 0, minlength, "minlength must not be negative", ErrorKind::value});
  if (weights) require_line(*weights, x.dim(0), "there must be a weight for each element");

  // The lowest of no elements is the highest integer, and their highest the lowest.
  const Expr classes = Expr::widened(x);
  const Expr lowest = nonnegative(classes.reduced(Op::reduce_min).to(i64));
  const Expr highest = classes.reduced(Op::reduce_max).to(i64);
  const Expr needed = select(
      lowest <= highest, apply(Op::min, highest, highest.like(ir::kHighest - 1)) + highest.like(1),
      highest.like(0));
  const Dim bins = ops::measured(apply(Op::max, needed, Expr::argument(minlength, i64, {1})),
                                 std::max<std::int64_t>(minlength.min(), 0), bound);
  if (!weights) return histogram(classes, bins).tensor();
  const DType type = weights->dtype() == f32 ? f32 : f64;
  return Expr({.op = Op::scatter, .option = static_cast<int>(ir::Combine::add)},
              {Expr::literal(0, type, {bins}), checked(classes.to(i64), bins),
               Expr::of(*weights).to(type).reshaped(x.shape())})
      .tensor();
}

Tensor repeat_interleave(const Input& x, const Operand& repeats, std::optional<Axis> dim,
                         const std::optional<Dim>& bound) {
  const Call call("repeat_interleave", x);
  const Expr source = dim ? Expr::of(x) : flat(Expr::of(x));
  const std::int64_t axis = dim ? ops::existing_axis(*dim, x) : 0;
  const std::optional<Scalar>& count = repeats.scalar();
  if (!count) {
    return entries(Op::pick, source, axis,
                   repeated_entries(repeats.tensor(), source.shape()[axis], bound))
        .tensor();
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
  return source.viewed(std::move(copies)).reshaped(shape).tensor();
}

Tensor size_tensor(const Input& x, Axis dim) {
  const Call call("size_tensor", x);
  return Expr::argument(x.dim(dim), i64, {}).tensor();
}

}  // namespace lt
