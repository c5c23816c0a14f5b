// One-sided Jacobi: rotates columns until they are orthogonal. Their lengths are then the singular
// values, and their directions the left vectors. Two things keep a rotation cheap:
//
// - It leaves out its cosine, as a fast Givens rotation does, so a column as stored is longer than
//   the true one. The column's *weight* is the true squared length over the stored one.
// - Only the input is rotated, and the rotations are not accumulated. As `input.T @ left` is
//   `right @ diag(values)`, the right vectors are found afterwards as its columns, made
//   orthonormal from the longest down.
//
// Included once for each target.

#if defined(LT_KERNELS_LINALG_JACOBI_SVD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_JACOBI_SVD_INL_H
#undef LT_KERNELS_LINALG_JACOBI_SVD_INL_H
#else
#define LT_KERNELS_LINALG_JACOBI_SVD_INL_H
#endif

#include <utility>

#include "kernels/linalg/columns-inl.h"
#include "kernels/linalg/round_robin-inl.h"
#include "kernels/linalg/spectral_problem.h"
#include "kernels/system/memory.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class T>
class JacobiSvd : public RoundRobinJacobi<T> {
  using Base = RoundRobinJacobi<T>;
  friend Base;
  using Base::constant, Base::kEpsilon;
  using typename Base::Pair, typename Base::V;

 public:
  using Base::groups, Base::kLanes;
  using typename Base::D;
  /// A scaled singular value up to this size may be wrong.
  static constexpr T kTinyLimit = kNegligible<T>;

  /// The columns are rotated in `left`. Two extra rows below it hold each column's squared length,
  /// as stored, and its weight.
  explicit JacobiSvd(const SpectralProblem& problem)
      : small_rotation_(2 * kEpsilon / static_cast<T>(problem.x.columns)) {
    const std::int64_t m = problem.x.rows;
    const std::int64_t n = problem.x.columns;
    const std::int64_t width = std::max(n, problem.left_columns);
    // Odd steps spread the columns over a cache's sets.
    const std::int64_t step = (m + 2) | 1;
    const std::int64_t room =
        ((m | 1) * n) + (step * width) + ((n | 1) * problem.right_columns) + n;
    const std::int64_t count = Base::groups_at_once(n);
    storage_ = Block((width + (count * room)) * sizeof(V));
    T* unused = storage_.data<T>() + (width * kLanes);  // The start is scratch for `GramSchmidt`.
    const auto take = [&](std::int64_t vectors) {
      return std::exchange(unused, unused + (vectors * kLanes));
    };
    for (Group<D>& group : std::span(groups).first(count)) {
      group = {.input = {take((m | 1) * n), m, n, 1, m | 1},
               .left = {take(step * width), m, problem.left_columns, 1, step},
               .right = {take((n | 1) * problem.right_columns), n, problem.right_columns, 1, n | 1},
               .values = {take(n), 1, n, 0, 1}};
    }
  }

  void solve(std::size_t count) const {
    const auto used = std::span(groups).first(count);
    for (const Group<D>& group : used) begin(group.input, group.left);
    this->run_sweeps(*this, &Group<D>::left, count);
    for (const Group<D>& group : used) read_columns(group);
    // Each column depends on the one before, so the groups are interleaved to hide the latency.
    for (std::int64_t j = 0; j < vectors_of(groups[0]).columns; ++j) {
      for (const Group<D>& group : used) finish_vectors(group, j);
    }
  }

 private:
  /// A column whose weight falls below the square of this is multiplied by it, so that the column
  /// cannot overflow. It is a power of two, and so causes no rounding.
  static constexpr T kRescale = 0x1p-4;
  /// A left vector is reorthogonalised only if the largest singular value is at least this many
  /// times its own.
  static constexpr T kHarmlessRatio = 128;

  struct Rotation {
    V from_q, from_p;  ///< As stored, p becomes `p - from_q * q`, and q `q + from_p * p`.
    V squared_sine;
    hn::Mask<D> rotates;
  };

  static HWY_INLINE Interleaved<D> squares_below(const Interleaved<D>& a) {
    return {a.at(a.rows, 0), 1, a.columns, 0, a.column_step};
  }
  static HWY_INLINE Interleaved<D> weights_below(const Interleaved<D>& a) {
    return {a.at(a.rows + 1, 0), 1, a.columns, 0, a.column_step};
  }

  /// The left vectors that must be found, which the right ones need too.
  static Interleaved<D> vectors_of(const Group<D>& group) {
    Interleaved<D> all = group.left;
    all.columns = std::max(all.columns, group.right.columns);
    return all;
  }

  static void begin(const Interleaved<D> input, const Interleaved<D> a) {
    for (std::int64_t j = 0; j < input.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i) a.set(i, j, input.get(i, j));
      squares_below(a).set(0, j, squared_length(input, j));
      weights_below(a).set(0, j, constant(1));
    }
  }

  template <int Count>
  HWY_INLINE void find_rotations(const Pair* pairs, Rotation* rotations) const {
    const std::int64_t end = groups[0].left.rows * kLanes;
    const std::int64_t step = groups[0].left.column_step * kLanes;
    std::array<const T*, Count> x;
    std::array<const T*, Count> y;
    std::array<V, Count> products;
    for (int k = 0; k < Count; ++k) {
      x[k] = pairs[k].first + (pairs[k].p * step) + end;
      y[k] = pairs[k].first + (pairs[k].q * step) + end;
      products[k] = constant(0);
    }
    for (std::int64_t i = -end; i < 0; i += kLanes) {
      for (int k = 0; k < Count; ++k)
        products[k] = hn::MulAdd(hn::Load(D(), x[k] + i), hn::Load(D(), y[k] + i), products[k]);
    }
    HWY_UNROLL(4)
    for (int k = 0; k < Count; ++k)
      find_rotation(x[k], y[k], products[k], *pairs[k].progress, rotations[k]);
  }

  /// Finds the smaller of the two rotations that make two columns orthogonal. `p` and `q` point at
  /// the columns' squared lengths, which their weights follow.
  HWY_INLINE void find_rotation(const T* p, const T* q, V product, Base::Progress& progress,
                                Rotation& by) const {
    const V p_weight = hn::Load(D(), p + kLanes);
    const V q_weight = hn::Load(D(), q + kLanes);
    const V by_p = hn::Mul(product, p_weight);
    const V by_q = hn::Mul(product, q_weight);
    // These three are of the true columns.
    const V pp = hn::Mul(hn::Load(D(), p), p_weight);
    const V qq = hn::Mul(hn::Load(D(), q), q_weight);
    const V pq_squared = hn::Mul(by_p, by_q);

    const auto cosine_exceeds = [&](T square) HWY_ATTR {
      return hn::Gt(pq_squared, hn::Mul(hn::Mul(pp, qq), constant(square)));
    };
    const auto sizable = hn::Gt(hn::Min(pp, qq), constant(kNegligibleSquare<T>));
    const auto rotates =
        hn::And(hn::And(cosine_exceeds(4 * kEpsilon * kEpsilon), sizable), progress.active);

    // The tangent is pq / adjacent, and the squared sine pq² / (2 * root * adjacent).
    const V half_gap = hn::Mul(hn::Sub(qq, pp), constant(0.5));
    const V root = hn::Sqrt(hn::MulAdd(half_gap, half_gap, pq_squared));
    const V adjacent = hn::Add(hn::Abs(half_gap), root);
    const V inverse = hn::IfThenElseZero(rotates, hn::Div(constant(1), hn::Mul(root, adjacent)));
    const V slope = hn::Mul(hn::CopySignToAbs(root, half_gap), inverse);
    const V squared_sine = hn::Mul(hn::Mul(pq_squared, constant(0.5)), inverse);

    const auto wide = hn::Gt(squared_sine, constant(small_rotation_));
    progress.mark_rotated(hn::And(rotates, hn::Or(cosine_exceeds(small_rotation_), wide)));
    // Assign the fields one by one. GCC would copy a whole struct in vectors, and a vector load
    // that overlaps a mask that has just been stored stalls store forwarding.
    by.from_q = hn::Mul(slope, by_q);
    by.from_p = hn::Mul(slope, by_p);
    by.squared_sine = squared_sine;
    by.rotates = rotates;
  }

  HWY_INLINE void apply_rotation(const Pair& pair, const Rotation& by) const {
    const std::int64_t end = groups[0].left.rows * kLanes;
    const std::int64_t step = groups[0].left.column_step * kLanes;
    T* x = pair.first + (pair.p * step) + end;
    T* y = pair.first + (pair.q * step) + end;
    const V from_q = by.from_q;
    const V from_p = by.from_p;
    V xx = constant(0);
    V yy = constant(0);
    HWY_UNROLL(2)
    for (std::int64_t i = -end; i < 0; i += kLanes) {
      const V a = hn::Load(D(), x + i);
      const V b = hn::Load(D(), y + i);
      const V new_a = hn::NegMulAdd(from_q, b, a);
      const V new_b = hn::MulAdd(from_p, a, b);
      hn::Store(new_a, D(), x + i);
      hn::Store(new_b, D(), y + i);
      xx = hn::MulAdd(new_a, new_a, xx);
      yy = hn::MulAdd(new_b, new_b, yy);
    }
    const auto record = [&](T* below, V square) HWY_ATTR {
      const V before = hn::Load(D(), below + kLanes);
      const V weight = hn::NegMulAdd(before, by.squared_sine, before);
      hn::Store(square, D(), below);
      hn::Store(weight, D(), below + kLanes);
      return weight;
    };
    if (HWY_UNLIKELY(!hn::AllFalse(D(), needs_rescaling(hn::Min(record(x, xx), record(y, yy)))))) {
      rescale(x - end);
      rescale(y - end);
    }
  }

  static HWY_INLINE hn::Mask<D> needs_rescaling(V weight) {
    return hn::Lt(weight, constant(kRescale * kRescale));
  }

  HWY_NOINLINE void rescale(T* column) const {
    const Interleaved<D> a{column, groups[0].left.rows, 1};
    const V weight = weights_below(a).get(0, 0);
    scale_column(a, 0, hn::IfThenElse(needs_rescaling(weight), constant(kRescale), constant(1)));
    squares_below(a).set(0, 0, squared_length(a, 0));
    weights_below(a).set(
        0, 0,
        hn::IfThenElse(needs_rescaling(weight),
                       hn::Mul(weight, constant(1 / (kRescale * kRescale))), weight));
  }

  /// Takes the values and the left vectors from orthogonal columns.
  static void read_columns(const Group<D> group) {
    const Interleaved<D> values = group.values;
    const Interleaved<D> a = vectors_of(group);
    for (std::int64_t j = 0; j < values.columns; ++j) {
      const V stored = squares_below(a).get(0, j);
      const V square = hn::Mul(stored, weights_below(a).get(0, j));
      const auto usable = hn::Gt(square, constant(kNegligibleSquare<T>));
      values.set(0, j, hn::IfThenElseZero(usable, hn::Sqrt(square)));
      if (a.columns > 0)
        scale_column(a, j, hn::IfThenElseZero(usable, hn::Div(constant(1), hn::Sqrt(stored))));
    }
    sort_columns(values, /*rising=*/false, a);
  }

  void finish_vectors(const Group<D>& group, std::int64_t j) const {
    const auto all = hn::Eq(constant(0), constant(0));
    const GramSchmidt left(vectors_of(group), storage_.data<T>());
    if (j >= group.values.columns) return left.complete(j, all);
    // Rotations leave up to epsilon of each earlier vector in this one. If rows differ in scale,
    // the ratio of their values magnifies that. A value of 0 has no vector yet.
    const V largest = group.values.get(0, 0);
    const V value = group.values.get(0, j);
    const auto tiny = hn::Le(hn::Mul(value, constant(kHarmlessRatio)), largest);
    if (!hn::AllFalse(D(), tiny)) left.orthonormalize(j, tiny, hn::Div(largest, value));

    const Interleaved<D> right = group.right;
    if (right.columns == 0) return;
    for_each_product(group.input, group.left.at(0, j),
                     [&](std::int64_t i, V product) HWY_ATTR { right.set(i, j, product); });
    GramSchmidt(right, storage_.data<T>()).orthonormalize(j, all, largest);
  }

  /// A rotation does not delay convergence if the squares of its sine, and of the columns' cosine,
  /// are below this. A sweep of such rotations leaves no cosine over 4 epsilon, so no further sweep
  /// is needed to confirm it.
  T small_rotation_;
  Block storage_;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
