// Sorts the columns of interleaved matrices and makes them orthonormal. No lane's results depend on
// another lane, except for the sign of a zero. Included once for each target.

#if defined(LT_KERNELS_LINALG_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_COLUMNS_INL_H
#undef LT_KERNELS_LINALG_COLUMNS_INL_H
#else
#define LT_KERNELS_LINALG_COLUMNS_INL_H
#endif

#include <array>

#include "kernels/linalg/interleaved-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Vec<D> squared_length(const Interleaved<D>& a, std::int64_t column) {
  hn::Vec<D> sum = hn::Zero(D());
  for (std::int64_t i = 0; i < a.rows; ++i)
    sum = hn::MulAdd(a.get(i, column), a.get(i, column), sum);
  return sum;
}

template <class D>
HWY_INLINE void scale_column(const Interleaved<D>& a, std::int64_t column, hn::Vec<D> factor) {
  for (std::int64_t i = 0; i < a.rows; ++i) a.set(i, column, hn::Mul(a.get(i, column), factor));
}

/// Calls `take(k, product)` for each column k of `a` from `begin` on, with its product with the
/// consecutive vectors at `x`.
template <int Together = 4, class D, class Take>
HWY_INLINE void for_each_product(const Interleaved<D> a, const hn::TFromD<D>* x, const Take& take,
                                 std::int64_t begin = 0) {
  for (; begin + Together <= a.columns; begin += Together) {
    std::array<hn::Vec<D>, Together> sums;
    for (int k = 0; k < Together; ++k) sums[k] = hn::Zero(D());
    for (std::int64_t i = 0; i < a.rows; ++i) {
      const hn::Vec<D> factor = hn::Load(D(), x + (i * a.kLanes));
      for (int k = 0; k < Together; ++k) sums[k] = hn::MulAdd(a.get(i, begin + k), factor, sums[k]);
    }
    for (int k = 0; k < Together; ++k) take(begin + k, sums[k]);
  }
  if constexpr (Together > 1) for_each_product<1>(a, x, take, begin);
}

template <class D>
HWY_INLINE void swap_columns(const Interleaved<D> a, std::int64_t p, std::int64_t q,
                             hn::Mask<D> lanes) {
  for (std::int64_t i = 0; i < a.rows; ++i) {
    const hn::Vec<D> x = a.get(i, p);
    const hn::Vec<D> y = a.get(i, q);
    a.set(i, p, hn::IfThenElse(lanes, y, x));
    a.set(i, q, hn::IfThenElse(lanes, x, y));
  }
}

/// Sorts a row of keys by insertion, so that equal ones keep their order. The columns of `a`, if it
/// has any, move with them.
template <class D>
void sort_columns(const Interleaved<D> keys, bool rising, const Interleaved<D> a) {
  for (std::int64_t j = 1; j < keys.columns; ++j) {
    for (std::int64_t q = j; q > 0; --q) {
      const auto lanes = hn::Gt(keys.get(0, rising ? q - 1 : q), keys.get(0, rising ? q : q - 1));
      if (hn::AllFalse(D(), lanes)) break;
      swap_columns(keys, q - 1, q, lanes);
      if (a.columns > 0) swap_columns(a, q - 1, q, lanes);
    }
  }
}

/// Gram-Schmidt with reorthogonalisation, on matrices whose columns are consecutive vectors. Each
/// step assumes that the columns before its own are orthonormal.
template <class D>
class GramSchmidt {
 public:
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  /// `scratch` has room for a vector for each column.
  GramSchmidt(const Interleaved<D>& columns, T* scratch)
      : a_(columns), coefficients_{scratch, columns.columns, 1} {}

  /// Makes column j a unit vector orthogonal to those before it, in the given lanes. A column that
  /// lies in their span is replaced. A pass leaves a rounding error in proportion to the projection
  /// that it removes, and the small entries of a graded matrix's vectors need that error to be
  /// small too. So passes repeat until `taken / rest` is at most a quarter, and at most `rest /
  /// scale`, where those are the lengths of the projection and of what remains.
  HWY_INLINE void orthonormalize(std::int64_t j, hn::Mask<D> lanes, V scale) const {
    hn::Mask<D> unsettled = lanes;
    hn::Mask<D> spanned = lanes;
    V square = one();
    for (int pass = 0; pass < kMostPasses && !hn::AllFalse(D(), unsettled); ++pass) {
      const V taken = project_out(j, unsettled);
      square = squared_length(a_, j);
      const auto sizable = hn::Gt(square, hn::Set(D(), kNegligibleSquare<T>));
      const auto shrank = hn::Gt(hn::Mul(taken, hn::Set(D(), 16)), square);
      const auto coarse = hn::Gt(hn::Mul(taken, hn::Mul(scale, scale)), hn::Mul(square, square));
      spanned = hn::And(lanes, hn::Or(shrank, hn::Not(sizable)));
      unsettled = hn::And(unsettled, hn::And(hn::Or(shrank, coarse), sizable));
    }
    scale_column(
        a_, j, hn::IfThenElse(hn::AndNot(spanned, lanes), hn::Div(one(), hn::Sqrt(square)), one()));
    if (!hn::AllFalse(D(), spanned)) complete(j, spanned);
  }

  /// Extends the basis with a new column j in the given lanes. It starts from the coordinate axis
  /// with the smallest projection onto the earlier columns.
  HWY_NOINLINE void complete(std::int64_t j, hn::Mask<D> lanes) const {
    const Interleaved<D> rows = a_.first_columns(j).transposed();
    V least = hn::Set(D(), 2);
    V axis = hn::Zero(D());
    for (std::int64_t i = 0; i < a_.rows; ++i) {
      const V covered = squared_length(rows, i);
      axis = hn::IfThenElse(hn::Lt(covered, least), hn::Set(D(), static_cast<T>(i)), axis);
      least = hn::Min(covered, least);
    }
    for (std::int64_t i = 0; i < a_.rows; ++i) {
      const V entry = hn::IfThenElseZero(hn::Eq(axis, hn::Set(D(), static_cast<T>(i))), one());
      a_.set(i, j, hn::IfThenElse(lanes, entry, a_.get(i, j)));
    }
    for (int pass = 0; pass < 2; ++pass) project_out(j, lanes);
    scale_column(a_, j,
                 hn::IfThenElse(lanes, hn::Div(one(), hn::Sqrt(squared_length(a_, j))), one()));
  }

 private:
  /// Each pass shrinks the error by a factor of epsilon. This many cover the square of the range
  /// down to `kNegligible`.
  static constexpr int kMostPasses = 5;

  static HWY_INLINE V one() { return hn::Set(D(), 1); }

  /// Subtracts from column j its projection onto the earlier columns, and returns the squared
  /// length of that projection.
  HWY_INLINE V project_out(std::int64_t j, hn::Mask<D> lanes) const {
    if (j == 0) return hn::Zero(D());
    const Interleaved<D> a = a_;
    const Interleaved<D> coefficients = coefficients_;
    const Interleaved<D> before = a.first_columns(j);
    for_each_product(before, a.at(0, j), [&](std::int64_t k, V coefficient) HWY_ATTR {
      coefficients.set(k, 0, hn::IfThenElseZero(lanes, coefficient));
    });
    for_each_product(before.transposed(), coefficients.data, [&](std::int64_t i, V along) HWY_ATTR {
      a.set(i, j, hn::Sub(a.get(i, j), along));
    });
    return squared_length(Interleaved<D>{coefficients.data, j, 1}, 0);
  }

  Interleaved<D> a_, coefficients_;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
