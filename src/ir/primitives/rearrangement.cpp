#include "ir/primitives/rearrangement.h"

#include <array>

#include "ir/primitives/indexing.h"
#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

/// Up to this many parts, a concatenation is a choice per element, which fuses. With more, that
/// choice would cost more than writing each part to its place.
constexpr std::size_t kMostFusedParts = 4;

/// Whether a gather along this axis would have an index for each lane of a vector, in a tensor so
/// large that writing whole runs to their places is faster.
bool is_better_written(const Shape& shape, std::int64_t axis) {
  constexpr std::int64_t kLarge = 1 << 14;
  return same(product(std::span(shape).subspan(axis + 1)), 1) && product(shape).max() >= kLarge;
}

Expr uninitialized(const TensorType& type) { return {{prim::uninitialized, {}, type}, Operands()}; }

Expr taken(const Expr& x, std::int64_t axis, const Expr& index) {
  return entries(prim::unchecked_gather, x, axis, index);
}

TensorType concatenate_rule(const Operation& operation, OperandTypes operands) {
  const auto& [axis, length, starts] = operation.as<Concatenate>();
  ensure(!operands.empty(), "a concatenation has no parts");
  TensorType type = *operands[0];
  for (const TensorType* part : operands) {
    type.shape[axis] = part->shape.at(axis);
    ensure(same(type, *part), "the parts of a concatenation do not fit");
  }
  type.shape[axis] = length;
  return type;
}

std::optional<Expr> concatenate(const Operation& operation, Operands parts) {
  const auto& [axis, length, starts] = operation.as<Concatenate>();
  const Shape& shape = operation.type.shape;
  const bool is_written = parts.size() > kMostFusedParts || is_better_written(shape, axis);
  Expr result = uninitialized(operation.type);
  Dim start = 0;
  for (const Expr& part : parts) {
    if (!starts.empty()) start = starts[&part - parts.data()];
    if (is_written) {
      result = with_part(result, axis, start, part);
    } else {
      const Expr source = iota(length) - Expr::literal(start, i64, {length});
      const Expr moved = taken(part, axis, source);
      result = &part == parts.data()
                   ? moved
                   : select(spread(source < source.like(0), shape, axis), result, moved);
    }
    start = start + part.shape()[axis];
  }
  return result;
}

TensorType pad_rule(const Operation& operation, OperandTypes operands) {
  TensorType type = uniform<1, is_any>(operation, operands);
  type.shape.at(operation.as<Pad>().axis) = operation.as<Pad>().length;
  return type;
}

Expr padded_with_constant(const Operation& operation, const Expr& x) {
  const auto& [axis, start, length, mode, value] = operation.as<Pad>();
  const Dim& before = start.bits;
  const Dim& size = x.shape()[axis];
  const Shape& shape = operation.type.shape;
  // An argument of lazy code may be any number, and arithmetic on its bounds could overflow.
  const bool is_bounded = before.min() > std::numeric_limits<std::int64_t>::min();
  if (is_bounded && provably_le(before, 0) && provably_le(length - before, size))
    return narrowed(x, axis, -before, length);
  const Expr around = Expr::filled(value, x.dtype(), shape);
  if (is_bounded && is_better_written(shape, axis) && provably_le(0, before) &&
      provably_le(before + size, length))
    return with_part(around, axis, before, x);
  const Expr position = iota(length);
  const Expr first = position.like(start);
  const Expr inside = (first <= position) & (position < position.like(before + size));
  return select(spread(inside, shape, axis), taken(x, axis, position - first), around);
}

/// What the mode puts at these positions, which count from the first element of `x`.
Expr beyond_edges(const Expr& x, std::int64_t axis, PadMode mode, const Expr& i) {
  const Dim& size = x.shape()[axis];
  const Expr last = i.like(size - 1);
  if (mode == PadMode::replicate)
    return taken(x, axis, apply(prim::min, apply(prim::max, i, i.like(0)), last));
  if (mode == PadMode::reflect)
    return taken(x, axis, last - apply(prim::abs, last - apply(prim::abs, i)));
  return taken(x, axis,
               select(i < i.like(0), i + i.like(size), select(last < i, i - i.like(size), i)));
}

std::optional<Expr> pad(const Operation& operation, Operands in) {
  const auto& settings = operation.as<Pad>();
  const auto& [axis, start, length, mode, value] = settings;
  const Expr& x = in[0];
  if (mode == PadMode::constant) return padded_with_constant(operation, x);
  const Dim& before = start.bits;
  const Dim& size = x.shape()[axis];
  if (before.min() < 0 || before.max() > length.max() ||
      !is_better_written(operation.type.shape, axis) || !provably_le(before + size, length))
    return beyond_edges(x, axis, mode, iota(length) - Expr::filled(start, i64, {length}));
  const auto margin = [&](const Dim& first, const Dim& count) {
    return beyond_edges(x, settings.axis, settings.mode,
                        iota(count) + Expr::literal(first, i64, {count}));
  };
  Expr result = with_part(uninitialized(operation.type), axis, before, x);
  result = with_part(result, axis, 0, margin(-before, before));
  return with_part(result, axis, before + size, margin(size, length - before - size));
}

std::optional<Expr> roll(const Operation& operation, Operands in) {
  const auto& [axis, shift] = operation.as<Roll>();
  const Expr& x = in[0];
  const Dim& size = x.shape()[axis];
  // In lazy code the shift is a run-time number without bounds, which cannot be the size of a part.
  if (const Dim& moved = shift.bits; moved.min() >= 0 && is_better_written(x.shape(), axis)) {
    const Expr wrapped =
        with_part(uninitialized(x.type()), axis, 0, narrowed(x, axis, size - moved, moved));
    return with_part(wrapped, axis, moved, narrowed(x, axis, 0, size - moved));
  }
  const Expr source = iota(size) - Expr::filled(shift, i64, {size});
  return taken(x, axis, select(source < source.like(0), source + source.like(size), source));
}

}  // namespace

std::string_view name_of(PadMode mode) {
  constexpr std::array<std::string_view, 4> kNames = {"constant", "replicate", "reflect",
                                                      "circular"};
  return kNames[static_cast<std::size_t>(mode)];
}

Layout with_axis_moved(Layout layout, std::int64_t from, std::int64_t to) {
  for (const std::int64_t step = from < to ? 1 : -1; from != to; from += step)
    layout = transposed(std::move(layout), from, from + step);
  return layout;
}

Expr padded(const Expr& x, std::int64_t axis, const Dim& before, const Dim& length,
            const Scalar& value) {
  if (same(before, 0) && same(length, x.shape()[axis])) return x;
  // The definition is cheaper where `x` covers the result or lies inside it. Such an offset may
  // vary only as far as that stays so.
  Constant start = Constant::argument(before, i64);
  const Dim room = length - x.shape()[axis];
  if (provably_le(min(room, 0), before) && provably_le(before, max(room, 0))) {
    start.argument_range.reset();
    if (room.is_constant()) start.argument_range = {min(room, 0).value(), max(room, 0).value()};
  }
  return {{prim::pad,
           Pad{axis, start, length, PadMode::constant, Constant::argument(value, x.dtype())}},
          {x}};
}

Expr overlap_added(const Expr& x, const Dim& stride, std::int64_t dilation, const Dim& crop,
                   const Dim& length) {
  const std::int64_t axis = x.rank() - 2;
  const Dim taps = x.shape()[axis];
  const Dim positions = x.shape().back();
  const auto ending_in = [&](std::initializer_list<Dim> last) {
    Shape shape = std::vector<Dim>(x.shape().begin(), x.shape().begin() + axis);
    shape.insert(shape.end(), last);
    return shape;
  };
  const Expr dilated = padded(x.reshaped(ending_in({taps, 1, positions})), axis + 1, 0, dilation, 0)
                           .reshaped(ending_in({taps * dilation, positions}));
  // Each block of `stride` taps lands one position further on than the block before it.
  const Dim blocks = max(((taps - 1) * dilation / stride) + 1, 1);
  const Dim reach = positions + (blocks - 1);
  const auto unrolled = [&] {
    const auto block = [&](std::int64_t i) {
      return padded(padded(dilated, axis, -stride * i, stride, 0), axis + 1, i, reach, 0);
    };
    Expr sums = block(0);
    for (std::int64_t i = 1; i < blocks.value(); ++i) sums = sums + block(i);
    return sums.matrix_transposed();
  };
  // A symbolic number of blocks becomes a last dimension to sum over.
  const auto reduced = [&] {
    const Expr stacked = padded(dilated, axis, 0, blocks * stride, 0)
                             .reshaped(ending_in({blocks, stride, positions}))
                             .transposed(axis, axis + 2);
    const Shape shape = ending_in({reach, stride, blocks});
    const Expr source = coordinate(shape, axis) - coordinate(shape, axis + 2);
    const Expr terms = looked_up(prim::unchecked_gather, stacked, axis, source);
    const Expr inside = (source.like(0) <= source) & (source < source.like(positions));
    return select(inside, terms, terms.like(0)).reduced(prim::reduce_sum);
  };
  const Expr sums = blocks.is_constant() ? unrolled() : reduced();
  return padded(sums.reshaped(ending_in({reach * stride})), axis, -crop, length, 0);
}

}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive concatenate = composite("concatenate", concatenate_rule, ir::concatenate);
constexpr Primitive pad = composite("pad", pad_rule, ir::pad);
constexpr Primitive roll = composite("roll", uniform<1, is_any>, ir::roll);

}  // namespace lt::prim
