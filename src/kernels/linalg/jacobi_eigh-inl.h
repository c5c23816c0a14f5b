// Two-sided Jacobi: rotates the rows and columns of a symmetric matrix until only the diagonal is
// left. Included once for each target.

#if defined(LT_KERNELS_LINALG_JACOBI_EIGH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_JACOBI_EIGH_INL_H
#undef LT_KERNELS_LINALG_JACOBI_EIGH_INL_H
#else
#define LT_KERNELS_LINALG_JACOBI_EIGH_INL_H
#endif

#include "kernels/linalg/columns-inl.h"
#include "kernels/linalg/round_robin-inl.h"
#include "kernels/linalg/spectral_problem.h"
#include "kernels/system/memory.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class T>
class JacobiEigh : public RoundRobinJacobi<T> {
  using Base = RoundRobinJacobi<T>;
  friend Base;
  using Base::constant, Base::kEpsilon;
  using typename Base::Pair, typename Base::V;

 public:
  using Base::groups, Base::kLanes;
  using typename Base::D;
  /// A scaled eigenvalue up to this size may be wrong, because the elements that are treated as
  /// zero are larger than its rounding error.
  static constexpr T kTinyLimit = kNegligible<T> / kEpsilon;

  /// Each column of `right` is stored after the same column of `input`, so that one loop rotates
  /// both.
  explicit JacobiEigh(const SpectralProblem& problem) {
    const std::int64_t n = problem.x.columns;
    // An odd step spreads the columns over a cache's sets.
    const std::int64_t step = (n + problem.right_columns) | 1;
    const std::int64_t room = (step + 1) * n;
    const std::int64_t count = Base::groups_at_once(n);
    storage_ = Block(count * room * sizeof(V));
    for (std::int64_t g = 0; g < count; ++g) {
      T* first = storage_.data<T>() + (g * room * kLanes);
      groups[g] = {.input = {first, n, n, 1, step},
                   .left = {},
                   .right = {first + (n * kLanes), n, problem.right_columns, 1, step},
                   .values = {first + (step * n * kLanes), 1, n, 0, 1}};
    }
  }

  void solve(std::size_t count) const {
    for (const Group<D>& group : std::span(groups).first(count)) {
      for (std::int64_t j = 0; j < group.right.columns; ++j) {
        for (std::int64_t i = 0; i < group.right.rows; ++i)
          group.right.set(i, j, constant(i == j ? 1 : 0));
      }
    }
    this->run_sweeps(*this, &Group<D>::input, count);
    for (const Group<D>& group : std::span(groups).first(count)) {
      for (std::int64_t j = 0; j < group.input.columns; ++j)
        group.values.set(0, j, group.input.get(j, j));
      sort_columns(group.values, /*rising=*/true, group.right);
    }
  }

 private:
  struct Rotation {
    V sine, tangent, half_tangent;  ///< The last is that of half the angle.
    hn::Mask<D> rotates;
  };

  /// The smaller of the two rotations that make [[pp, pq], [pq, qq]] diagonal.
  static HWY_INLINE void find_rotation(V pp, V qq, V pq, hn::Mask<D> rotates, Rotation& by) {
    const V gap = hn::Sub(qq, pp);
    const V twice = hn::Add(pq, pq);
    const V root = hn::Sqrt(hn::MulAdd(gap, gap, hn::Mul(twice, twice)));
    // The sides of a right triangle with that angle.
    const V opposite = hn::IfThenElse(hn::Lt(gap, constant(0)), hn::Neg(twice), twice);
    const V adjacent = hn::Add(hn::Abs(gap), root);
    const V hypotenuse = hn::Sqrt(hn::MulAdd(adjacent, adjacent, hn::Mul(twice, twice)));
    by.sine = hn::IfThenElseZero(rotates, hn::Div(opposite, hypotenuse));
    by.tangent = hn::IfThenElseZero(rotates, hn::Div(opposite, adjacent));
    by.half_tangent = hn::IfThenElseZero(rotates, hn::Div(opposite, hn::Add(hypotenuse, adjacent)));
    by.rotates = rotates;
  }

  /// Rotates two rows or columns of `count` vectors, which are `step` vectors apart. The rotation
  /// is done as three shears, because a cosine would round to 1 for small angles, and each such
  /// rotation would lengthen the vectors.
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
  HWY_INLINE void find_rotations(const Pair* pairs, Rotation* rotations) const {
    Interleaved<D> a = groups[0].input;
    for (int k = 0; k < Count; ++k) {
      const auto [first, p, q, progress] = pairs[k];
      a.data = first;
      const V limit = hn::Max(
          hn::Mul(hn::Abs(hn::Mul(a.get(p, p), a.get(q, q))), constant(kEpsilon * kEpsilon)),
          constant(kNegligibleSquare<T>));
      const V pq = a.get(q, p);
      find_rotation(a.get(p, p), a.get(q, q), pq, hn::Gt(hn::Mul(pq, pq), limit), rotations[k]);
      progress->mark_rotated(rotations[k].rotates);
    }
  }

  HWY_INLINE void apply_rotation(const Pair& pair, const Rotation& by) const {
    Interleaved<D> a = groups[0].input;
    a.data = pair.first;
    const std::int64_t height = a.rows + groups[0].right.columns;
    const std::int64_t p = pair.p;
    const std::int64_t q = pair.q;
    const V pq = a.get(q, p);
    const V pp = hn::NegMulAdd(by.tangent, pq, a.get(p, p));
    const V qq = hn::MulAdd(by.tangent, pq, a.get(q, q));
    rotate(a.at(0, p), a.at(0, q), height, 1, by);
    rotate(a.at(p, 0), a.at(q, 0), a.columns, a.column_step, by);
    a.set(p, p, pp);
    a.set(q, q, qq);
    a.set(q, p, hn::IfThenZeroElse(by.rotates, pq));
    a.set(p, q, hn::IfThenZeroElse(by.rotates, pq));
  }

  Block storage_;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
