// The steps before and after every SVD and eigenvalue solver. Included once for each target.

#if defined(LT_KERNELS_LINALG_NORMALIZER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_NORMALIZER_INL_H
#undef LT_KERNELS_LINALG_NORMALIZER_INL_H
#else
#define LT_KERNELS_LINALG_NORMALIZER_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/interval.h"
#include "kernels/linalg/lane_copy-inl.h"
#include "kernels/linalg/spectral_problem.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

/// Loads matrices into a solver's `Group` and stores its results. On the way in, it screens out
/// matrices that are not finite and scales the others into a safe range. On the way out, it undoes
/// the scaling and gives each vector a canonical sign.
///
/// It works in full vectors even for a solver with one lane. The single matrix then has its columns
/// cut into vectors, and its scale and signs are the same in all lanes.
template <class D>
class Normalizer {
 public:
  using T = hn::TFromD<D>;
  using Wide = hn::ScalableTag<T>;
  using V = hn::Vec<Wide>;
  static constexpr std::int64_t kLanes = Interleaved<D>::kLanes;

  /// Loads and scales the matrices from `first` on. Spare lanes repeat the last one, and a matrix
  /// that is not finite becomes zeros.
  void preprocess(const SpectralProblem& problem, const Interleaved<D>& input, std::int64_t first,
                  std::int64_t end) {
    first_ = first;
    used_ = std::min(kLanes, end - first);
    load(problem, input);
    const Interleaved<Wide> a = widened(input);
    V peak = constant(0);
    V nan_probe = constant(0);
    for (std::int64_t j = 0; j < a.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i) {
        peak = hn::Max(peak, hn::Abs(a.get(i, j)));
        nan_probe = hn::Add(nan_probe, hn::Mul(a.get(i, j), constant(0)));
      }
    }
    if constexpr (kIsSingleMatrix) {
      peak = hn::MaxOfLanes(Wide(), peak);
      nan_probe = hn::SumOfLanes(Wide(), nan_probe);
    }
    const auto finite = hn::Eq(nan_probe, constant(0));
    nan_or_zero_ = hn::IfThenZeroElse(finite, constant(std::numeric_limits<T>::quiet_NaN()));
    // Scale by powers of two, which cause no rounding. A subnormal peak needs two factors, since
    // one would overflow.
    peak = hn::IfThenElse(hn::And(finite, hn::Gt(peak, constant(0))), peak, constant(1));
    coarse_ = power_below(peak);
    fine_ = hn::Mul(power_below(hn::Div(peak, coarse_)), constant(1 / kTarget));
    // A large matrix takes one step, so that its small entries do not underflow between the two.
    const auto is_large = hn::Ge(coarse_, constant(1));
    coarse_ = hn::IfThenElse(is_large, hn::Mul(coarse_, fine_), coarse_);
    fine_ = hn::IfThenElse(is_large, constant(1), fine_);
    const V down = hn::Div(constant(1), coarse_);
    const V up = hn::Div(constant(1), fine_);
    for (std::int64_t j = 0; j < a.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i)
        a.set(i, j, hn::IfThenElseZero(finite, hn::Mul(hn::Mul(a.get(i, j), down), up)));
    }
  }

  /// Undoes the scaling, fixes the signs and stores the results.
  void postprocess(const SpectralProblem& problem, const Group<D> group) const {
    const auto& [input, left, right, values] = group;
    for (std::int64_t j = 0; j < values.columns; ++j)
      values.set(0, j,
                 hn::Add(hn::Mul(hn::Mul(values.get(0, j), narrowed(fine_)), narrowed(coarse_)),
                         narrowed(nan_or_zero_)));
    const Interleaved<Wide> u = widened(left);
    const Interleaved<Wide> v = widened(right);
    for (std::int64_t j = 0; j < std::max(u.columns, v.columns); ++j) {
      const V sign = sign_of(problem.left_decides_signs || j >= v.columns ? u : v, j);
      if (j < u.columns) orient(u, j, sign);
      if (j < v.columns) orient(v, j, sign);
    }
    store(values, problem.values);
    store(left, problem.left);
    store(right, problem.right);
  }

 private:
  static constexpr bool kIsSingleMatrix = !std::is_same_v<D, Wide>;
  /// What the largest magnitude is scaled to. LAPACK gets the largest that it would not scale down
  /// itself, which leaves the most range for small values.
  static constexpr double kLapackTarget = sizeof(T) == 4 ? 0x1p38 : 0x1p456;
  static constexpr double kTarget = kIsSingleMatrix ? kLapackTarget : kScale;

  static HWY_INLINE V constant(T value) { return hn::Set(Wide(), value); }

  /// Views `a` in full vectors. For a single matrix, this pads each column's last vector with
  /// zeros.
  static HWY_INLINE Interleaved<Wide> widened(const Interleaved<D>& a) {
    constexpr std::int64_t kRows = Interleaved<Wide>::kLanes / kLanes;
    for (std::int64_t j = 0; kIsSingleMatrix && j < a.columns; ++j)
      std::fill(a.at(a.rows, j), a.at(round_up(a.rows, kRows), j), T{0});
    return {a.data, divide_up(a.rows, kRows), a.columns, 1, a.column_step / kRows};
  }

  static HWY_INLINE hn::Vec<D> narrowed(V x) {
    if constexpr (kIsSingleMatrix) {
      return hn::Set(D(), hn::GetLane(x));
    } else {
      return x;
    }
  }

  static HWY_INLINE V power_below(V x) {
    return hn::Max(hn::And(x, constant(std::numeric_limits<T>::infinity())),
                   constant(std::numeric_limits<T>::min()));
  }

  std::int64_t matrix_of(std::int64_t lane) const { return first_ + std::min(lane, used_ - 1); }

  void load(const SpectralProblem& problem, const Interleaved<D>& a) const {
    const Matrices& x = problem.x;
    LaneMatrices<D, const T> from{{}, x.row_stride, x.column_stride};
    for (std::int64_t lane = 0; lane < kLanes; ++lane) from.first[lane] = x.at<T>(matrix_of(lane));
    copy_to_lanes(from, a);
    for (std::int64_t j = 0; j < a.columns && problem.symmetric; ++j) {
      for (std::int64_t i = 0; i < j; ++i) a.set(i, j, a.get(j, i));
    }
  }

  /// Returns the sign of the column's entry of the largest magnitude, taking the first in a tie.
  static HWY_INLINE V sign_of(const Interleaved<Wide>& a, std::int64_t column) {
    V largest = constant(0);
    for (std::int64_t i = 0; i < a.rows; ++i) {
      const V entry = a.get(i, column);
      largest = hn::IfThenElse(hn::Gt(hn::Abs(entry), hn::Abs(largest)), entry, largest);
    }
    if constexpr (kIsSingleMatrix) {
      const T peak = hn::GetLane(hn::MaxOfLanes(Wide(), hn::Abs(largest)));
      largest = constant(*std::find_if(a.at(0, column), a.at(a.rows, column) - 1,
                                       [&](T entry) { return std::abs(entry) == peak; }));
    }
    return hn::IfThenElse(hn::Lt(largest, constant(0)), constant(-1), constant(1));
  }

  HWY_INLINE void orient(const Interleaved<Wide>& a, std::int64_t column, V sign) const {
    for (std::int64_t i = 0; i < a.rows; ++i)
      a.set(i, column, hn::MulAdd(a.get(i, column), sign, nan_or_zero_));
  }

  /// Spare lanes write the last matrix again.
  void store(const Interleaved<D>& a, const ResultView& result) const {
    if (result.data == nullptr) return;
    LaneMatrices<D, T> to{{}, result.row_stride, result.column_stride};
    for (std::int64_t lane = 0; lane < kLanes; ++lane)
      to.first[lane] = part_of<T>(result.data, matrix_of(lane), result.matrix_stride);
    copy_from_lanes(a, to);
  }

  V coarse_, fine_;  ///< What the matrix was divided by.
  V nan_or_zero_;    ///< Added to every result. Adding 0 turns -0 into 0.
  std::int64_t first_ = 0, used_ = 0;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
