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
  /// This many are begun before the first is needed.
  static constexpr int kAhead = 2 * kTogether;

  /// Small matrices have too few independent pairs of columns, and borrow those of other groups.
  static std::int64_t groups_at_once(std::int64_t columns) {
    return std::max<std::int64_t>(kAhead / std::max<std::int64_t>(columns / 2, 1), 1);
  }

  static double nanoseconds(double rows, double columns) {
    return 100 + (columns * columns * (rows + columns + 10) * 2);
  }

  /// Each column of `right` lies below that of `input`, so that one loop rotates both.
  Jacobi(std::int64_t rows, std::int64_t columns, std::int64_t left_columns, bool vectors,
         bool /*symmetric*/)
      : slight_(2 * kEpsilon / static_cast<T>(columns)) {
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

  std::array<Group<D>, kAhead> groups;

 private:
  /// Convergence is quadratic, and takes about ten. The limit only rules out a hang.
  static constexpr int kMostSweeps = 60;
  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon();

  /// How far the lanes of a group have come. One stops after a whole sweep with no turn that
  /// matters.
  struct Progress {
    V calm_rounds;
    hn::Mask<D> active;

    HWY_INLINE void disturb(hn::Mask<D> lanes) {
      calm_rounds = hn::IfThenElse(lanes, constant(-1), calm_rounds);
    }
  };

  struct Rotation {
    V sine, tangent, half_tangent;  ///< The last is that of half the angle.
    hn::Mask<D> turns;
  };

  /// Columns p and q of a group.
  struct Pair {
    T* first;  ///< The group's first element.
    std::int64_t p, q;
    Progress* progress;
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
    // The sides of a right triangle with that angle.
    const V opposite = hn::IfThenElse(hn::Lt(gap, constant(0)), hn::Neg(twice), twice);
    const V adjacent = hn::Add(hn::Abs(gap), root);
    const V hypotenuse = hn::Sqrt(hn::MulAdd(adjacent, adjacent, hn::Mul(twice, twice)));
    return {hn::IfThenElseZero(turns, hn::Div(opposite, hypotenuse)),
            hn::IfThenElseZero(turns, hn::Div(opposite, adjacent)),
            hn::IfThenElseZero(turns, hn::Div(opposite, hn::Add(hypotenuse, adjacent))), turns};
  }

  /// Two lines of `count` vectors, each `step` vectors after the last. This takes three shears: a
  /// cosine would round to 1 for small angles, and each of those would lengthen the lines.
  static HWY_INLINE void rotate(T* x, T* y, std::int64_t count, std::int64_t step,
                                const Rotation& by) {
    const V sine = by.sine;
    const V half = by.half_tangent;
    HWY_UNROLL(2)
    for (std::int64_t i = 0; i < count * step * kLanes; i += step * kLanes) {
      const V b = hn::Load(D(), y + i);
      const V sheared = hn::NegMulAdd(half, b, hn::Load(D(), x + i));
      const V turned = hn::MulAdd(sine, sheared, b);
      hn::Store(hn::NegMulAdd(half, turned, sheared), D(), x + i);
      hn::Store(turned, D(), y + i);
    }
  }

  template <int Count>
  HWY_INLINE void plan_orthogonal(const Pair* pairs, Rotation* rotations) const {
    const std::int64_t rows = groups[0].input.rows;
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
    for (int k = 0; k < Count; ++k) {
      const auto& [xx, yy, xy] = sums[k];
      const auto cosine_exceeds = [&](T square) HWY_ATTR {
        return hn::Gt(hn::Mul(sums[k].xy, sums[k].xy),
                      hn::Mul(hn::Mul(sums[k].xx, sums[k].yy), constant(square)));
      };
      const auto sizable = hn::Gt(hn::Min(xx, yy), constant(kNegligible<T> * kNegligible<T>));
      const auto turns = hn::And(hn::And(cosine_exceeds(4 * kEpsilon * kEpsilon), sizable),
                                 pairs[k].progress->active);
      rotations[k] = rotation_for(xx, yy, xy, turns);
      const auto wide = hn::Gt(hn::Mul(rotations[k].sine, rotations[k].sine), constant(slight_));
      pairs[k].progress->disturb(hn::And(turns, hn::Or(cosine_exceeds(slight_), wide)));
    }
  }

  template <int Count>
  HWY_INLINE void plan_diagonal(const Pair* pairs, Rotation* rotations) const {
    Panel<D> a = groups[0].input;
    for (int k = 0; k < Count; ++k) {
      const auto [first, p, q, progress] = pairs[k];
      a.data = first;
      const V limit = hn::Max(
          hn::Mul(hn::Abs(hn::Mul(a.get(p, p), a.get(q, q))), constant(kEpsilon * kEpsilon)),
          constant(kNegligible<T> * kNegligible<T>));
      const V pq = a.get(q, p);
      rotations[k] = rotation_for(a.get(p, p), a.get(q, q), pq, hn::Gt(hn::Mul(pq, pq), limit));
      progress->disturb(rotations[k].turns);
    }
  }

  template <bool Symmetric, int Count = kTogether>
  HWY_INLINE void plan(const Pair* pairs, int count, Rotation* rotations) const {
    if constexpr (Count > 1) {
      if (count < Count) return plan<Symmetric, Count - 1>(pairs, count, rotations);
    }
    return Symmetric ? plan_diagonal<Count>(pairs, rotations)
                     : plan_orthogonal<Count>(pairs, rotations);
  }

  template <bool Symmetric>
  HWY_INLINE void turn(const Pair& pair, const Rotation& by) const {
    Panel<D> a = groups[0].input;
    a.data = pair.first;
    const std::int64_t height = a.rows + groups[0].right.columns;
    const std::int64_t p = pair.p;
    const std::int64_t q = pair.q;
    if constexpr (!Symmetric) return rotate(a.at(0, p), a.at(0, q), height, 1, by);
    const V pq = a.get(q, p);
    const V pp = hn::NegMulAdd(by.tangent, pq, a.get(p, p));
    const V qq = hn::MulAdd(by.tangent, pq, a.get(q, q));
    rotate(a.at(0, p), a.at(0, q), height, 1, by);
    rotate(a.at(p, 0), a.at(q, 0), a.columns, a.column_step, by);
    a.set(p, p, pp);
    a.set(q, q, qq);
    a.set(q, p, hn::IfThenZeroElse(by.turns, pq));
    a.set(p, q, hn::IfThenZeroElse(by.turns, pq));
  }

  /// The columns meet as in a round-robin tournament, so the pairs of a round are independent.
  template <bool Symmetric>
  void play_round(std::int64_t round, std::span<Progress> progress) const {
    const std::int64_t n = groups[0].input.columns;
    const std::int64_t circle = (n - 1) | 1;  // With an even number, the last stands in its middle.
    std::array<Pair, kAhead> pairs;
    std::array<Rotation, kAhead> rotations;
    int waiting = 0;
    for (std::int64_t k = n % 2; 2 * k < n; ++k) {
      const std::int64_t ahead = round + k < circle ? round + k : round + k - circle;
      const std::int64_t behind = round >= k ? round - k : round - k + circle;
      const std::int64_t other = k == 0 ? circle : behind;
      for (std::size_t g = 0; g < progress.size(); ++g)
        pairs[waiting++] = {groups[g].input.data, std::min(ahead, other), std::max(ahead, other),
                            &progress[g]};
      if (waiting + std::ssize(progress) <= kAhead && 2 * (k + 1) < n) continue;
      for (int i = 0; i < waiting; i += kTogether)
        plan<Symmetric>(&pairs[i], waiting - i, &rotations[i]);
      for (int i = 0; i < waiting; ++i) {
        if (!hn::AllFalse(D(), rotations[i].turns)) turn<Symmetric>(pairs[i], rotations[i]);
      }
      waiting = 0;
    }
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
    std::array<Progress, kAhead> all;
    const std::span progress(all.data(), count);
    for (Progress& group : progress) group = {constant(0), hn::Eq(constant(0), constant(0))};
    for (int pass = 0; pass < kMostSweeps; ++pass) {
      for (std::int64_t round = 0; round < rounds; ++round) {
        play_round<Symmetric>(round, progress);
        bool done = true;
        for (Progress& group : progress) {
          group.calm_rounds = hn::Add(group.calm_rounds, constant(1));
          group.active = hn::Lt(group.calm_rounds, constant(static_cast<T>(rounds)));
          done = done && hn::AllFalse(D(), group.active);
        }
        if (done) return;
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

  /// A turn does not matter if the squares of its sine, and of the columns' cosine, are below this.
  /// A sweep of such turns leaves no cosine over 4 epsilon, so it needs no other to confirm it.
  T slight_;
  Block storage_;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
