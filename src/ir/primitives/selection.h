#pragma once

// Primitives that count, find or sort elements.

#include "ir/graph/operation.h"

namespace lt::ir {

struct Nonzero {
  Dim rows;
  Constant padding{};
  auto fields() { return ir::fields({{"rows", &rows}, {"padding", &padding}}); }
};

struct Histogram {
  Dim bins;
  auto fields() { return ir::fields({{"bins", &bins}}); }
};

/// `values` and `counts` have room for as many as there are elements, of which `count` are set.
enum class UniqueResult : std::uint8_t { count, values, counts, inverse };

struct Suppress {
  Constant threshold;  ///< An f64.
  auto fields() { return ir::fields({{"threshold", &threshold}}); }
};

struct Search {
  bool right = false;
  auto fields() { return ir::fields({{"right", &right}}); }
};

struct Cumulative {
  bool multiply = false;
  auto fields() { return ir::fields({{"multiply", &multiply}}); }
};

struct RunningExtreme {
  bool maximum = false;
  auto fields() { return ir::fields({{"maximum", &maximum}}); }
};

struct Argsort {
  Dim count;
  bool descending = false;
  auto fields() { return ir::fields({{"count", &count}, {"descending", &descending}}); }
};

}  // namespace lt::ir

namespace lt::prim {

/// (mask): how many elements are true, as a 0-d i64.
extern const ir::Primitive count;
/// (mask) with `Nonzero`: i64[rows, rank], the coordinates of the first true elements in row-major
/// order, and then rows of the padding.
extern const ir::Primitive nonzero;
/// (x) with `Histogram`: i64[bins], how often each integer below `bins` occurs. Others do not
/// count.
extern const ir::Primitive histogram;
/// (x): has the results of `UniqueResult`.
extern const ir::Primitive unique;
/// (boxes[n, 4]) with `Suppress`: whether each box overlaps no earlier one that is kept by more
/// than the threshold.
extern const ir::Primitive suppress;
/// (sorted[..., k], x[..., m]) with `Search`: the i64 place of each x in its row, before its equals
/// or to the right of them.
extern const ir::Primitive search;
/// (x) with `Cumulative`: running sums or products along the last dimension.
extern const ir::Primitive cumulative;
/// (x) with `RunningExtreme`: along the last dimension, the i64 position where the extreme so far
/// has last occurred. NaN is beyond any number.
extern const ir::Primitive running_extreme;
/// (x): the logarithms of the running sums of e^x along the last dimension.
extern const ir::Primitive running_logsumexp;
/// (x) with `Argsort`: the i64 positions of each row's first elements in a stable order. NaN is the
/// largest.
extern const ir::Primitive argsort;

}  // namespace lt::prim
