// Jacobi's method, with a matrix in each lane. Whether a lane rotates depends on its own matrix
// alone, and otherwise it turns by exactly 0. So its neighbours can change no more than the sign of
// a zero, on which nothing here depends. Included once for each target.

#if defined(LT_KERNELS_LINALG_JACOBI_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_JACOBI_INL_H
#undef LT_KERNELS_LINALG_JACOBI_INL_H
#else
#define LT_KERNELS_LINALG_JACOBI_INL_H
#endif

#include <algorithm>
#include <span>

#include "kernels/linalg/panel-inl.h"
#include "kernels/memory.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class Element>
class Jacobi {
 public:
  using T = Element;
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr std::int64_t kLanes = Panel<D>::kLanes;
  /// An angle is a long chain of roots and divisions, so this many are worked out side by side.
  static constexpr int kTogether = 4;

  /// Small matrices have too few independent pairs of columns, and borrow those of other groups.
  static std::int64_t groups_at_once(std::int64_t columns) {
    return std::max<std::int64_t>(kTogether / std::max<std::int64_t>(columns / 2, 1), 1);
  }

  static double nanoseconds(double rows, double columns) {
    return 100 + (columns * columns * (rows + columns + 10) * 2);
  }

  /// Each column of `right` lies below that of `input`, so that one loop rotates both.
  Jacobi(std::int64_t rows, std::int64_t columns, std::int64_t left_columns, bool vectors,
         bool /*symmetric*/) {
    // An odd step spreads the columns over a cache's sets.
    const std::int64_t step = (rows + (vectors ? columns : 0)) | 1;
    const std::int64_t room = (step * std::max(columns, left_columns)) + columns;
    const std::int64_t count = groups_at_once(columns);
    storage_ = Block(count * room * sizeof(V));
    for (std::int64_t g = 0; g < count; ++g) {
      T* first = storage_.data<T>() + (g * room * kLanes);
      groups[g] = {{first, rows, columns, 1, step},
                   {first, rows, left_columns, 1, step},
                   {first + (rows * kLanes), columns, vectors ? columns : 0, 1, step},
                   {first + ((room - columns) * kLanes), 1, columns, 0, 1}};
    }
  }

  /// One-sided: rotates columns until they are orthogonal. Their lengths are the singular values.
  void svd(std::size_t count) const {
    sweep</*Symmetric=*/false>(count);
    for (const Group<D>& group : std::span(groups).first(count)) {
      const Panel<D>& a = group.input;
      bool incomplete = group.left.columns > a.columns;
      for (std::int64_t j = 0; j < a.columns; ++j) {
        const V square = dot(a, j, j);
        const V length = hn::Sqrt(square);
        const auto usable = hn::Gt(square, constant(kNegligible<T> * kNegligible<T>));
        group.values.set(0, j, hn::IfThenElseZero(usable, length));
        if (group.left.columns == 0) continue;
        incomplete = incomplete || !hn::AllTrue(D(), usable);
        scale(a, j, hn::IfThenElseZero(usable, hn::Div(constant(1), length)));
      }
      if (incomplete) complete(group.left, a.columns);
    }
  }

  /// Two-sided: rotates rows and columns until only the diagonal is left.
  void eigh(std::size_t count) const {
    sweep</*Symmetric=*/true>(count);
    for (const Group<D>& group : std::span(groups).first(count)) {
      for (std::int64_t j = 0; j < group.input.columns; ++j)
        group.values.set(0, j, group.input.get(j, j));
    }
  }

  std::array<Group<D>, kTogether> groups;

 private:
  /// Convergence is quadratic, and takes about ten. The limit only rules out a hang.
  static constexpr int kMostSweeps = 60;
  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon();

  /// Columns p and q of a group.
  struct Pair {
    T* first;  ///< The group's first element.
    std::int64_t p, q;
  };

  struct Rotation {
    V sine, tangent, half_tangent;  ///< The last is that of half the angle.
    hn::Mask<D> turns;
  };

  static HWY_INLINE V constant(T value) { return hn::Set(D(), value); }

  static HWY_INLINE V dot(const Panel<D>& a, std::int64_t p, std::int64_t q) {
    V sum = constant(0);
    for (std::int64_t i = 0; i < a.rows; ++i) sum = hn::MulAdd(a.get(i, p), a.get(i, q), sum);
    return sum;
  }

  static HWY_INLINE void scale(const Panel<D>& a, std::int64_t column, V factor) {
    for (std::int64_t i = 0; i < a.rows; ++i) a.set(i, column, hn::Mul(a.get(i, column), factor));
  }

  /// The smaller of the two rotations that make [[pp, pq], [pq, qq]] diagonal.
  static HWY_INLINE Rotation rotation_for(V pp, V qq, V pq, hn::Mask<D> turns) {
    const V gap = hn::Sub(qq, pp);
    const V twice = hn::Add(pq, pq);
    const V root = hn::Sqrt(hn::MulAdd(gap, gap, hn::Mul(twice, twice)));
    const V below =
        hn::IfThenElse(hn::Lt(gap, constant(0)), hn::Sub(gap, root), hn::Add(gap, root));
    const V tangent = hn::IfThenElseZero(turns, hn::Div(twice, below));
    const V secant = hn::Sqrt(hn::MulAdd(tangent, tangent, constant(1)));
    return {hn::Div(tangent, secant), tangent, hn::Div(tangent, hn::Add(secant, constant(1))),
            turns};
  }

  /// Two lines of `count` vectors, each `step` vectors after the last. This is Rutishauser's form:
  /// a cosine would round to 1 for small angles, and each of those would lengthen the lines.
  static HWY_INLINE void rotate(T* x, T* y, std::int64_t count, std::int64_t step,
                                const Rotation& by) {
    const V sine = by.sine;
    const V half = by.half_tangent;
    for (std::int64_t i = 0; i < count * step * kLanes; i += step * kLanes) {
      const V a = hn::Load(D(), x + i);
      const V b = hn::Load(D(), y + i);
      hn::Store(hn::NegMulAdd(sine, hn::MulAdd(half, a, b), a), D(), x + i);
      hn::Store(hn::MulAdd(sine, hn::NegMulAdd(half, b, a), b), D(), y + i);
    }
  }

  /// These two return whether any lane has turned.
  template <int Count>
  HWY_INLINE bool orthogonalize(const Pair* pairs) const {
    const std::int64_t rows = groups[0].input.rows;
    const std::int64_t height = rows + groups[0].right.columns;
    const std::int64_t step = groups[0].input.column_step * kLanes;
    std::array<T*, Count> x;
    std::array<T*, Count> y;
    struct Products {
      V xx, yy, xy;
    };
    std::array<Products, Count> sums;
    for (int k = 0; k < Count; ++k) {
      x[k] = pairs[k].first + (pairs[k].p * step);
      y[k] = pairs[k].first + (pairs[k].q * step);
      sums[k] = {constant(0), constant(0), constant(0)};
    }
    for (std::int64_t i = 0; i < rows * kLanes; i += kLanes) {
      for (int k = 0; k < Count; ++k) {
        const V a = hn::Load(D(), x[k] + i);
        const V b = hn::Load(D(), y[k] + i);
        sums[k] = {hn::MulAdd(a, a, sums[k].xx), hn::MulAdd(b, b, sums[k].yy),
                   hn::MulAdd(a, b, sums[k].xy)};
      }
    }
    std::array<Rotation, Count> rotations;
    for (int k = 0; k < Count; ++k) {
      const auto& [xx, yy, xy] = sums[k];
      const auto askew =
          hn::Gt(hn::Mul(xy, xy), hn::Mul(hn::Mul(xx, yy), constant(4 * kEpsilon * kEpsilon)));
      const auto sizable = hn::Gt(hn::Min(xx, yy), constant(kNegligible<T> * kNegligible<T>));
      rotations[k] = rotation_for(xx, yy, xy, hn::And(askew, sizable));
    }
    bool turned = false;
    for (int k = 0; k < Count; ++k) {
      if (hn::AllFalse(D(), rotations[k].turns)) continue;
      rotate(x[k], y[k], height, 1, rotations[k]);
      turned = true;
    }
    return turned;
  }

  template <int Count>
  HWY_INLINE bool annihilate(const Pair* pairs) const {
    Panel<D> a = groups[0].input;
    std::array<Rotation, Count> rotations;
    for (int k = 0; k < Count; ++k) {
      const auto [first, p, q] = pairs[k];
      a.data = first;
      const V limit = hn::Max(
          hn::Mul(hn::Abs(hn::Mul(a.get(p, p), a.get(q, q))), constant(kEpsilon * kEpsilon)),
          constant(kNegligible<T> * kNegligible<T>));
      const V pq = a.get(q, p);
      rotations[k] = rotation_for(a.get(p, p), a.get(q, q), pq, hn::Gt(hn::Mul(pq, pq), limit));
    }
    bool turned = false;
    for (int k = 0; k < Count; ++k) {
      const Rotation& by = rotations[k];
      if (hn::AllFalse(D(), by.turns)) continue;
      const auto [first, p, q] = pairs[k];
      a.data = first;
      const V pq = a.get(q, p);
      const V pp = hn::NegMulAdd(by.tangent, pq, a.get(p, p));
      const V qq = hn::MulAdd(by.tangent, pq, a.get(q, q));
      rotate(a.at(0, p), a.at(0, q), a.rows + groups[0].right.columns, 1, by);
      rotate(a.at(p, 0), a.at(q, 0), a.columns, a.column_step, by);
      a.set(p, p, pp);
      a.set(q, q, qq);
      a.set(q, p, hn::IfThenZeroElse(by.turns, pq));
      a.set(p, q, hn::IfThenZeroElse(by.turns, pq));
      turned = true;
    }
    return turned;
  }

  template <bool Symmetric, int Count = kTogether>
  HWY_INLINE bool turn(const Pair* pairs, int count) const {
    if constexpr (Count > 1) {
      if (count < Count) return turn<Symmetric, Count - 1>(pairs, count);
    }
    return Symmetric ? annihilate<Count>(pairs) : orthogonalize<Count>(pairs);
  }

  /// The columns meet as in a round-robin tournament, so the pairs of a round are independent.
  template <bool Symmetric>
  bool play_round(std::int64_t round, std::size_t count) const {
    const std::int64_t n = groups[0].input.columns;
    const std::int64_t circle = (n - 1) | 1;  // With an even number, the last stands in its middle.
    std::array<Pair, kTogether> pairs;
    int waiting = 0;
    bool turned = false;
    for (std::int64_t k = n % 2; 2 * k < n; ++k) {
      const std::int64_t ahead = round + k < circle ? round + k : round + k - circle;
      const std::int64_t behind = round >= k ? round - k : round - k + circle;
      const std::int64_t other = k == 0 ? circle : behind;
      for (std::size_t g = 0; g < count; ++g) {
        pairs[waiting++] = {groups[g].input.data, std::min(ahead, other), std::max(ahead, other)};
        const bool last = 2 * (k + 1) >= n && g + 1 == count;
        if (waiting == kTogether || last)
          turned |= turn<Symmetric>(pairs.data(), std::exchange(waiting, 0));
      }
    }
    return turned;
  }

  template <bool Symmetric>
  void sweep(std::size_t count) const {
    for (const Group<D>& group : std::span(groups).first(count)) {
      for (std::int64_t j = 0; j < group.right.columns; ++j) {
        for (std::int64_t i = 0; i < group.right.rows; ++i)
          group.right.set(i, j, constant(i == j ? 1 : 0));
      }
    }
    const std::int64_t rounds = (groups[0].input.columns - 1) | 1;
    // Once every pair has been found in order, nothing can change any more.
    std::int64_t quiet = 0;
    for (int pass = 0; pass < kMostSweeps; ++pass) {
      for (std::int64_t round = 0; round < rounds; ++round) {
        quiet = play_round<Symmetric>(round, count) ? 0 : quiet + 1;
        if (quiet == rounds) return;
      }
    }
  }

  /// Replaces columns of zeros, and all from `given` on, by unit vectors orthogonal to the others.
  static void complete(const Panel<D>& u, std::int64_t given) {
    for (std::int64_t j = given; j < u.columns; ++j) {
      for (std::int64_t i = 0; i < u.rows; ++i) u.set(i, j, constant(0));
    }
    for (std::int64_t j = 0; j < u.columns; ++j) {
      const auto missing = hn::Eq(dot(u, j, j), constant(0));
      if (!hn::AllFalse(D(), missing)) complete_column(u, j, std::max(given, j), missing);
    }
  }

  /// Starts from the axis that the first `known` columns cover least.
  static void complete_column(const Panel<D>& u, std::int64_t j, std::int64_t known,
                              hn::Mask<D> missing) {
    V least = constant(2);
    V axis = constant(0);
    for (std::int64_t i = 0; i < u.rows; ++i) {
      V covered = constant(0);
      for (std::int64_t k = 0; k < known; ++k)
        covered = hn::MulAdd(u.get(i, k), u.get(i, k), covered);
      axis = hn::IfThenElse(hn::Lt(covered, least), constant(static_cast<T>(i)), axis);
      least = hn::Min(covered, least);
    }
    for (std::int64_t i = 0; i < u.rows; ++i) {
      const auto chosen = hn::And(missing, hn::Eq(axis, constant(static_cast<T>(i))));
      u.set(i, j, hn::IfThenElse(chosen, constant(1), u.get(i, j)));
    }
    // The second pass removes what rounding has left of the first.
    for (std::int64_t step = 0; step < 2 * known; ++step) {
      const std::int64_t k = step % known;
      if (k == j) continue;
      const V shared = hn::IfThenElseZero(missing, dot(u, j, k));
      for (std::int64_t i = 0; i < u.rows; ++i)
        u.set(i, j, hn::NegMulAdd(shared, u.get(i, k), u.get(i, j)));
    }
    scale(u, j, hn::IfThenElse(missing, hn::Div(constant(1), hn::Sqrt(dot(u, j, j))), constant(1)));
  }

  Block storage_;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
