#include "ir/primitives/nn/resize.h"
#include "ops/nn/spatial.h"

namespace lt {

using ops::Expr;
using ops::fail;

namespace {

/// One sample that goes into each point.
struct Tap {
  Expr index;  ///< Among the pixels.
  Expr weight;
  Expr is_inside;
};

/// Turns a grid's coordinates along one dimension of the image into taps.
struct AxisSampler {
  Expr clipped(const Expr& x) const {
    return apply(prim::min, apply(prim::max, x, x.like(0)), x.like(size - 1));
  }

  Expr with_padding(const Expr& x) const {
    if (padding == GridPadding::zeros) return x;
    if (padding == GridPadding::border) return clipped(x);
    const Expr edge = x.like(align_corners ? 0 : -0.5);
    const Expr span = x.like(align_corners ? max(size - 1, 1) : size);
    const Expr period = span + span;
    const Expr phase = (x - edge) - apply(prim::floor, (x - edge) / period) * period;
    return clipped(edge + apply(prim::min, phase, period - phase));
  }

  Tap tap(const Expr& place, const Expr& weight) const {
    return {clipped(place).to(i64), weight, clipped(place) == place};
  }

  std::vector<Tap> taps(const Expr& coordinate) const {
    const Expr half = (coordinate + coordinate.like(1)) * coordinate.like(0.5);
    const Expr exact =
        align_corners ? half * half.like(size - 1) : half * half.like(size) - half.like(0.5);
    if (mode == Interpolation::nearest)
      return {tap(apply(prim::round, with_padding(exact)), half.like(1))};
    if (mode == Interpolation::bilinear) {
      const Expr source = with_padding(exact);
      const Expr below = apply(prim::floor, source);
      const Expr above = below + below.like(1);
      return {tap(below, above - source), tap(above, source - below)};
    }
    std::vector<Tap> four;
    for (const int offset : {-1, 0, 1, 2}) {
      const Expr place = apply(prim::floor, exact) + exact.like(offset);
      four.push_back(tap(with_padding(place), ir::cubic_weight(apply(prim::abs, exact - place))));
    }
    return four;
  }

  Dim size;
  Interpolation mode;
  GridPadding padding;
  bool align_corners;
};

/// The taps of some dimensions and of the next one, which has this size.
std::vector<Tap> combined(const std::vector<Tap>& outer, const std::vector<Tap>& inner,
                          const Dim& size) {
  std::vector<Tap> all;
  for (const Tap& a : outer) {
    for (const Tap& b : inner)
      all.push_back(
          {a.index * a.index.like(size) + b.index, a.weight * b.weight, a.is_inside & b.is_inside});
  }
  return all;
}

}  // namespace

Tensor grid_sample(const Input& x, const Tensor& grid, Interpolation mode, GridPadding padding_mode,
                   Flag align_corners) {
  const ops::OpScope scope("grid_sample", x);
  ops::require_real(x);
  ops::require_same_type(x, grid);
  const std::int64_t rank = x.rank() - 2;
  const auto got = [&] { return ops::describe(x) + " and " + ops::describe(grid); };
  if ((rank != 2 && rank != 3) || grid.rank() != x.rank())
    fail(ErrorKind::shape,
         "the tensor and the grid must both have 4 or 5 dimensions, but got " + got());
  if (mode != Interpolation::nearest && mode != Interpolation::bilinear &&
      (mode != Interpolation::bicubic || rank != 2))
    fail(ErrorKind::argument, "the mode must be nearest, bilinear, or for images bicubic");
  const Dim pixels = ir::product(std::span(x.shape()).subspan(2));
  ops::require({ops::Relation::equal, grid.dim(0), x.dim(0), "the batches must match"}, got);
  ops::require({ops::Relation::equal, grid.dim(-1), rank,
                "a point must have a coordinate for each dimension"},
               got);
  ops::require({ops::Relation::at_most, 1, pixels, "an image must not be empty"}, got);

  const Dim count = ir::product(std::span(grid.shape()).subspan(1, rank));
  const Expr points = ops::widened(grid).reshaped({x.dim(0), 1, count, rank});
  std::vector<Tap> taps;
  for (std::int64_t i = 0; i < rank; ++i) {
    const AxisSampler sampler{x.dim(2 + i), mode, padding_mode, align_corners};
    const std::vector<Tap> own =
        sampler.taps(narrowed(points, 3, rank - 1 - i, 1).reshaped({x.dim(0), 1, count}));
    taps = i == 0 ? own : combined(taps, own, sampler.size);
  }
  const Expr image = ops::widened(x).reshaped({x.dim(0), x.dim(1), pixels});
  Shape shape = {x.dim(0), x.dim(1), count};
  Expr total = Expr::literal(0, image.dtype(), shape);
  for (const auto& [index, weight, is_inside] : taps) {
    const Expr samples = looked_up(prim::unchecked_gather, image, 2, index.broadcast(shape));
    total = total +
            select(is_inside.broadcast(shape), samples, samples.like(0)) * weight.broadcast(shape);
  }
  shape.pop_back();
  shape.insert(shape.end(), grid.shape().begin() + 1, grid.shape().end() - 1);
  return ops::to_tensor(total.reshaped(shape), x.dtype());
}

}  // namespace lt
