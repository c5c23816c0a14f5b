// Pooling and interpolation, one spatial dimension at a time.

#include <limits>

#include "ops/spatial.h"

namespace lt {

using ops::Call;
using ops::describe;
using ops::Expr;
using ops::iota;
using ops::Op;
using ops::Relation;
using ops::require;

namespace {

/// Up to this many taps are combined as whole shifted tensors, which beats a short row for each.
constexpr std::int64_t kMostUnrolledTaps = 8;

struct Window {
  std::int64_t axis, size, stride, padding, dilation;
  Dim count;
};

std::vector<Window> windows_of(const Tensor& x, const Ints& kernel_size, const Ints& stride,
                               const Ints& padding, const Ints& dilation, bool ceil_mode) {
  ops::require_spatial(x, 2);
  ops::reject_boolean(x.dtype());
  const auto sizes = ops::per_dimension(kernel_size, 2, 1, "kernel size");
  const auto strides = ops::per_dimension(stride.empty() ? kernel_size : stride, 2, 1, "stride");
  const auto paddings = ops::per_dimension(padding, 2, 0, "padding");
  const auto dilations = ops::per_dimension(dilation, 2, 1, "dilation");
  const auto got = [&] {
    return "a kernel of " + to_string(Shape(sizes)) + " and padding of " +
           to_string(Shape(paddings)) + " for " + describe(x);
  };
  require({Relation::at_most, 1, x.dim(-1) * x.dim(-2) * x.dim(-3), "an image must not be empty"},
          got);
  std::vector<Window> windows;
  for (std::int64_t i = 0; i < 2; ++i) {
    Window window{x.rank() - 2 + i, sizes[i], strides[i], paddings[i], dilations[i], 0};
    const Dim reach = x.dim(window.axis) + window.padding;
    require({Relation::at_most, window.padding, window.size / 2,
             "the padding must be at most half the kernel"},
            got);
    window.count = ir::window_count(reach + window.padding + (ceil_mode ? window.stride - 1 : 0),
                                    window.size, window.stride, window.dilation);
    if (ceil_mode)
      window.count =
          min(window.count, ((reach - 1) / window.stride) + 1);  // None starts past the end.
    require({Relation::at_most, 1, window.count, "the kernel must fit the padded input"}, got);
    windows.push_back(std::move(window));
  }
  return windows;
}

/// The maximum or the sum of each window.
Expr pooled(const Expr& x, const Window& window, bool maximum) {
  const std::int64_t lowest = x.dtype() == i32 ? std::numeric_limits<std::int32_t>::min()
                                               : std::numeric_limits<std::int64_t>::min();
  const Scalar floor =
      is_floating(x.dtype()) ? Scalar(-std::numeric_limits<double>::infinity()) : Scalar(lowest);
  const Dim length =
      ((window.count - 1) * window.stride) + (Dim(window.dilation) * (window.size - 1)) + 1;
  const Expr source = padded(x, window.axis, window.padding, length, maximum ? floor : 0);
  ir::Layout taps = ir::row_major(source.shape());
  const Dim gap = taps.strides[window.axis] * window.dilation;
  taps.sizes[window.axis] = window.count;
  taps.strides[window.axis] = taps.strides[window.axis] * window.stride;
  Expr result = source.viewed(taps);
  if (window.size > kMostUnrolledTaps) {
    taps.sizes.emplace_back(window.size);
    taps.strides.push_back(gap);
    return source.viewed(taps)
        .reduced(maximum ? Op::reduce_max : Op::reduce_sum)
        .reshaped(result.shape());
  }
  for (std::int64_t tap = 1; tap < window.size; ++tap) {
    taps.offset = gap * tap;
    result = maximum ? extreme(Op::max, result, source.viewed(taps)) : result + source.viewed(taps);
  }
  return result;
}

/// Along the last dimension. Window i covers [floor(i * length / count), ceil((i + 1) * length /
/// count)).
Expr adaptive_mean(const Expr& rows, std::int64_t count) {
  const Dim& length = rows.shape().back();
  const std::int64_t last = rows.rank() - 1;
  Shape result = rows.shape();
  result.back() = count;
  if (count == 0) return Expr::literal(0, rows.dtype(), result);
  const bool even = ir::same(length % count, 0);
  Shape windows = result;
  windows.push_back((length / count) + (even ? 0 : 2));
  if (even) {
    const Expr sums = rows.reshaped(windows).reduced(Op::reduce_sum).reshaped(result);
    return sums / sums.like(windows.back());
  }
  const Expr i = iota(count);
  const Expr start = i * i.like(length) / i.like(count);
  const Expr size = ((i * i.like(length) + i.like(length + count - 1)) / i.like(count)) - start;
  const Shape grid = {count, windows.back()};
  const Expr tap = ops::coordinate(grid, 1);
  const Expr taken =
      entries(Op::pick, rows, last, (spread(start, grid, 0) + tap).reshaped({ir::product(grid)}))
          .reshaped(windows);
  const Expr sums = select((tap < spread(size, grid, 0)).broadcast(windows), taken, taken.like(0))
                        .reduced(Op::reduce_sum);
  return sums.reshaped(result) / size.to(rows.dtype()).broadcast(result);
}

Expr nearest(const Expr& x, std::int64_t axis, const Dim& count) {
  const Expr i = iota(count).to(f32);
  const Expr source = (i * (i.like(x.shape()[axis]) / i.like(count))).to(i64);
  return entries(Op::pick, x, axis, apply(Op::min, source, source.like(x.shape()[axis] - 1)));
}

Expr linear_between(const Expr& x, std::int64_t axis, const Dim& count, bool align_corners) {
  const Dim& length = x.shape()[axis];
  const Expr i = iota(count).to(x.dtype());
  const Expr source =
      align_corners
          ? i * (i.like(length - 1) / i.like(max(count - 1, 1)))
          : apply(Op::max, (i + i.like(0.5)) * (i.like(length) / i.like(count)) - i.like(0.5),
                  i.like(0));
  const Expr last = Expr::literal(length - 1, i64, {count});
  const Expr below = apply(Op::min, source.to(i64), last);
  const Expr share = source - below.to(x.dtype());
  const Expr first = entries(Op::pick, x, axis, below);
  const Expr second = entries(Op::pick, x, axis, apply(Op::min, below + below.like(1), last));
  return first * spread(share.like(1) - share, first.shape(), axis) +
         second * spread(share, first.shape(), axis);
}

}  // namespace

Tensor max_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  const Ints& dilation, Flag ceil_mode) {
  const Call call("max_pool2d", x);
  Expr result = Expr::widened(x);
  for (const Window& window : windows_of(x, kernel_size, stride, padding, dilation, ceil_mode))
    result = pooled(result, window, /*maximum=*/true);
  return result.tensor(x.dtype());
}

Tensor avg_pool2d(const Input& x, const Ints& kernel_size, const Ints& stride, const Ints& padding,
                  Flag ceil_mode, Flag count_include_pad) {
  const Call call("avg_pool2d", x);
  const std::vector<Window> windows = windows_of(x, kernel_size, stride, padding, 1, ceil_mode);
  const Shape grid = {windows[0].count, windows[1].count};
  Expr sums = Expr::widened(x);
  Expr counts = Expr::literal(1, i64, grid);
  for (std::int64_t i = 0; i < 2; ++i) {
    const Window& window = windows[i];
    sums = pooled(sums, window, /*maximum=*/false);
    const Expr position = iota(window.count);
    const Expr start = position * position.like(window.stride) - position.like(window.padding);
    const std::int64_t margin = count_include_pad ? window.padding : 0;
    const Expr end =
        apply(Op::min, start + start.like(window.size), start.like(x.dim(window.axis) + margin));
    counts = counts * spread(end - apply(Op::max, start, start.like(-margin)), grid, i);
  }
  return (sums / counts.to(sums.dtype()).broadcast(sums.shape())).tensor(x.dtype());
}

Tensor adaptive_avg_pool2d(const Input& x, const Ints& output_size) {
  const Call call("adaptive_avg_pool2d", x);
  ops::require_spatial(x, 2);
  ops::require_real(x);
  require({Relation::at_most, 1, x.dim(-1) * x.dim(-2), "an image must not be empty"},
          [&] { return describe(x); });
  const auto counts = ops::per_dimension(output_size, 2, 0, "output size");
  const Expr across = adaptive_mean(Expr::widened(x), counts[1]);
  return adaptive_mean(across.turned(), counts[0]).turned().tensor(x.dtype());
}

Tensor interpolate(const Input& x, const Shape& size, Interpolation mode,
                   std::optional<Flag> align_corners) {
  const Call call("interpolate", x);
  const bool blends = mode == Interpolation::bilinear;
  const auto got = [&] { return to_string(size) + " for " + describe(x); };
  if (x.rank() < 3 || std::ssize(size) != x.rank() - 2 || (blends && size.size() != 2)) {
    ops::fail(
        ErrorKind::shape,
        "there must be a size for each dimension after the channels, two for bilinear, but got " +
            got());
  }
  if (align_corners && !blends)
    ops::fail(ErrorKind::argument, "nearest neighbours have no corners to align");
  if (blends && x.dtype() != u8) ops::require_real(x);
  Expr result = blends ? Expr::of(x).to(ir::arithmetic_type(ops::as_real(x.dtype()))) : Expr::of(x);
  for (std::int64_t axis = x.rank(); axis-- > 2;) {
    const Dim& count = size[axis - 2];
    require({Relation::at_most, 1, min(count, x.dim(axis)), "the sizes must be positive"}, got);
    result = blends ? linear_between(result, axis, count, align_corners.value_or(false))
                    : nearest(result, axis, count);
  }
  return (blends && x.dtype() == u8 ? result + result.like(0.5) : result).tensor(x.dtype());
}

}  // namespace lt
