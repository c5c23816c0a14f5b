#include "ir/primitives/nn/pooling.h"

#include <algorithm>

#include "ir/primitives/differentiation.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/rearrangement.h"
#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

/// Up to this many taps are combined as whole shifted tensors, which beats a short row for each.
constexpr std::int64_t kMostUnrolledTaps = 8;

/// The axis of `x` that entry `i` of a list for its last dimensions is about.
std::int64_t axis_for(const Expr& x, const std::vector<Dim>& list, std::size_t i) {
  return x.rank() - static_cast<std::int64_t>(list.size() - i);
}

Scalar lowest_of(DType type) {
  if (is_floating(type)) return -std::numeric_limits<double>::infinity();
  return static_cast<std::int64_t>(traits_of(type).lowest);
}

/// NaN if either is. Of two equal elements it is the earlier, which so gets all of the gradient.
Expr larger(const Expr& earlier, const Expr& later) {
  const Expr chosen = apply(prim::max, later, earlier);
  return is_floating(later.dtype()) ? select(apply(prim::ne, later, later), later, chosen) : chosen;
}

/// A maximum is not changed by meeting an element twice, so the nearest one can stand in for
/// padding.
Expr maximum_of_clamped(const Expr& x, const Pool& pool, std::size_t i) {
  const std::int64_t axis = axis_for(x, pool.output, i);
  const Expr position = iota(pool.output[i]);
  const auto tap = [&](std::int64_t offset) {
    Expr index = position * position.like(pool.stride[i]) + position.like(offset - pool.padding[i]);
    index =
        apply(prim::min, apply(prim::max, index, index.like(0)), index.like(x.shape()[axis] - 1));
    return entries(prim::unchecked_gather, x, axis, index);
  };
  Expr result = tap(0);
  for (std::int64_t offset = 1; offset < pool.window[i].value(); ++offset)
    result = larger(result, tap(offset));
  return result;
}

/// The maximum or the sum of each window along the `i`th pooled dimension.
Expr pooled(const Expr& x, const Pool& pool, std::size_t i, bool maximum) {
  const std::int64_t axis = axis_for(x, pool.output, i);
  // Along the last dimension that would be a gather in each lane, which costs more than a padded
  // copy.
  if (maximum && axis + 1 < x.rank() && !same(pool.padding[i], 0) && same(pool.dilation[i], 1) &&
      pool.window[i].value() <= kMostUnrolledTaps)
    return maximum_of_clamped(x, pool, i);
  const Dim length =
      ((pool.output[i] - 1) * pool.stride[i]) + (pool.dilation[i] * (pool.window[i] - 1)) + 1;
  const Expr source = padded(x, axis, pool.padding[i], length, maximum ? lowest_of(x.dtype()) : 0);
  Layout taps = row_major(source.shape());
  const Dim gap = taps.strides[axis] * pool.dilation[i];
  taps.sizes[axis] = pool.output[i];
  taps.strides[axis] = taps.strides[axis] * pool.stride[i];
  Expr result = source.viewed(taps);
  if (pool.window[i].value() > kMostUnrolledTaps) {
    taps.sizes.push_back(pool.window[i]);
    taps.strides.push_back(gap);
    return source.viewed(taps)
        .reduced(maximum ? prim::first_max : prim::reduce_sum)
        .reshaped(result.shape());
  }
  for (std::int64_t tap = 1; tap < pool.window[i].value(); ++tap) {
    taps.offset = gap * tap;
    result = maximum ? larger(result, source.viewed(taps)) : result + source.viewed(taps);
  }
  return result;
}

std::optional<Expr> max_pool(const Operation& operation, Operands in) {
  const auto& pool = operation.as<Pool>();
  Expr result = in[0];
  for (std::size_t i = 0; i < pool.output.size(); ++i)
    result = pooled(result, pool, i, /*maximum=*/true);
  return result;
}

std::optional<Expr> average_pool(const Operation& operation, Operands in) {
  const auto& pool = operation.as<Pool>();
  Expr sums = in[0];
  Expr counts = Expr::literal(1, i64, pool.output);
  for (std::size_t i = 0; i < pool.output.size(); ++i) {
    sums = pooled(sums, pool, i, /*maximum=*/false);
    const Expr position = iota(pool.output[i]);
    const Expr start = position * position.like(pool.stride[i]) - position.like(pool.padding[i]);
    const Dim margin = pool.count_padding ? pool.padding[i] : 0;
    const Dim& size = in[0].shape()[axis_for(in[0], pool.output, i)];
    const Expr end =
        apply(prim::min, start + start.like(pool.window[i]), start.like(size + margin));
    counts = counts * spread(end - apply(prim::max, start, start.like(-margin)), pool.output,
                             static_cast<std::int64_t>(i));
  }
  return sums / counts.to(sums.dtype()).broadcast(sums.shape());
}

/// Window i covers [floor(i * length / count), ceil((i + 1) * length / count)).
Expr adaptively_pooled(const Expr& x, std::int64_t axis, const Dim& count, bool maximum) {
  const Op reduction = maximum ? prim::first_max : prim::reduce_sum;
  const Dim& length = x.shape()[axis];
  Shape result = x.shape();
  result[axis] = count;
  if (same(count, 0)) return Expr::literal(0, x.dtype(), result);
  const bool even = same(length % count, 0);
  const Shape grid = {count, (length / count) + (even ? 0 : 2)};
  Shape windows = result;
  windows.insert(windows.begin() + axis + 1, grid[1]);
  const auto reduced = [&](const Expr& terms) {
    return with_axis_moved(terms, axis + 1, x.rank()).reduced(reduction).reshaped(result);
  };
  if (even) {
    const Expr totals = reduced(x.reshaped(windows));
    return maximum ? totals : totals / totals.like(grid[1]);
  }
  const Expr i = iota(count);
  const Expr start = i * i.like(length) / i.like(count);
  const Expr size = ((i * i.like(length) + i.like(length + count - 1)) / i.like(count)) - start;
  const Expr tap = coordinate(grid, 1);
  const Expr taken = entries(prim::unchecked_gather, x, axis, flat(spread(start, grid, 0) + tap));
  const Expr is_inside = spread(flat(tap < spread(size, grid, 0)), taken.shape(), axis);
  const Expr totals = reduced(
      select(is_inside, taken, taken.like(maximum ? lowest_of(x.dtype()) : 0)).reshaped(windows));
  return maximum ? totals : totals / spread(size.to(x.dtype()), result, axis);
}

template <bool Maximum>
std::optional<Expr> adaptive_pool(const Operation& operation, Operands in) {
  const std::vector<Dim>& output = operation.as<AdaptivePool>().output;
  Expr result = in[0];
  // The last dimension, whose windows lie within a vector, comes when there is least left to do.
  for (std::size_t i = 0; i < output.size(); ++i)
    result = adaptively_pooled(result, axis_for(result, output, i), output[i], Maximum);
  return result;
}

}  // namespace
}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive max_pool = composite("max_pool", with_output<Pool, is_number>, ir::max_pool);
constexpr Primitive average_pool =
    composite("average_pool", with_output<Pool, is_number>, ir::average_pool);
constexpr Primitive adaptive_average_pool =
    composite("adaptive_average_pool", with_output<AdaptivePool, is_real>, adaptive_pool<false>);
constexpr Primitive adaptive_max_pool =
    composite("adaptive_max_pool", with_output<AdaptivePool, is_real>, adaptive_pool<true>);

}  // namespace lt::prim
