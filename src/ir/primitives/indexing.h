#pragma once

// Primitives that read or write where an index says, and the index arithmetic that goes with them.

#include "ir/graph/expr.h"
#include "ir/primitives/combine.h"

namespace lt::ir {

struct AlongAxis {
  std::int64_t axis = 0;
  auto fields() { return ir::fields({{"axis", &axis}}); }
};

struct Reverse {
  std::vector<Dim> axes;
  auto fields() { return ir::fields({{"axes", &axes}}); }
};

struct Scatter {
  Combine combine = Combine::replace;
  auto fields() { return ir::fields({{"combine", &combine}}); }
};

}  // namespace lt::ir

namespace lt::prim {

/// (x, index) with `AlongAxis`: x, with its coordinate along the axis taken from the i64 index.
/// Fails if that is out of range.
extern const ir::Primitive gather;
/// As `gather`, but an index out of range is no error, and gives any value.
extern const ir::Primitive unchecked_gather;
/// (x) with `Reverse`: x, backwards along each of the axes.
extern const ir::Primitive reverse;
/// (x, positions, y) with `Scatter`: x, with each element of y in turn combined into it at the i64
/// position, which is in range. The last sizes of the positions may be cut down to 1. Each position
/// then stands for a *run*: it is where the first of those elements of y goes, and the others
/// follow it. Any two runs are the same, or have no element in common.
extern const ir::Primitive scatter;

}  // namespace lt::prim

namespace lt::ir {

/// 0, 1, ... below `count`.
Expr iota(const Dim& count);
/// A one-dimensional value laid along one axis of `shape`, and repeated along the others.
Expr spread(const Expr& line, const Shape& shape, std::int64_t axis);
/// Each element's position along the axis.
inline Expr coordinate(const Shape& shape, std::int64_t axis) {
  return spread(iota(shape[axis]), shape, axis);
}

/// `gather` is `prim::gather` or `prim::unchecked_gather`.
inline Expr looked_up(Op gather, const Expr& x, std::int64_t axis, const Expr& index) {
  return {{gather, AlongAxis{axis}}, {x, index}};
}
/// The entries along `axis` that the one-dimensional `index` names.
Expr entries(Op gather, const Expr& x, std::int64_t axis, const Expr& index);
/// `index` itself. Computing it fails unless it is in [0, size).
Expr checked(const Expr& index, const Dim& size);

/// The length of a scatter's runs, from the shapes of its positions and of its source.
Dim run_length(const Shape& positions, const Shape& source);

inline Expr scattered(const Expr& x, const Expr& positions, const Expr& y, Combine combine) {
  return {{prim::scatter, Scatter{combine}}, {x, positions, y}};
}

/// `length` entries of `x` along the axis, from `start` on.
Expr narrowed(const Expr& x, std::int64_t axis, const Dim& start, const Dim& length);
/// `base`, with `part` in it from `start` on along the axis.
Expr with_part(const Expr& base, std::int64_t axis, const Dim& start, const Expr& part);

}  // namespace lt::ir
