// All that the SVD and symmetric eigenvalues need around a solver, the same for both methods:
// empty and wide shapes, screening, scaling and signs.

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/linalg/linalg.h"
#include "kernels/linalg/share.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linalg/spectral.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linalg/jacobi_eigh-inl.h"
#include "kernels/linalg/jacobi_svd-inl.h"
#include "kernels/linalg/lane_copy-inl.h"
#include "kernels/linalg/lapack_solver-inl.h"

#ifndef LT_KERNELS_LINALG_SPECTRAL_ONCE
#define LT_KERNELS_LINALG_SPECTRAL_ONCE
namespace lt::kernels {

/// Where the columns of a solver's factor go in a result's matrices.
struct Destination {
  void* data = nullptr;
  std::int64_t matrix_stride = 0, row_stride = 0, column_stride = 0;
};

/// A batch with no fewer rows than columns, and at least one of those.
struct Spectrum {
  Matrices x;
  bool symmetric = false;
  Destination values{}, left{}, right{};
  std::int64_t left_columns = 0, right_columns = 0;  ///< That must be computed.
  bool left_decides_signs = false;
};

}  // namespace lt::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

/// Takes a lane's worth of matrices into a solver's group, and its answers out again. A lone matrix
/// has its columns cut into whole vectors, and its scale and signs in all of their lanes.
template <class D>
class Passage {
 public:
  using T = hn::TFromD<D>;
  using Wide = hn::ScalableTag<T>;
  using V = hn::Vec<Wide>;
  static constexpr std::int64_t kLanes = Panel<D>::kLanes;

  /// Spare lanes repeat the last matrix. One that is not finite becomes zeros.
  void enter(const Spectrum& problem, const Panel<D>& input, std::int64_t first, std::int64_t end) {
    first_ = first;
    used_ = std::min(kLanes, end - first);
    load(problem, input);
    const Panel<Wide> a = widened(input);
    V peak = constant(0);
    V poison = constant(0);
    for (std::int64_t j = 0; j < a.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i) {
        peak = hn::Max(peak, hn::Abs(a.get(i, j)));
        poison = hn::Add(poison, hn::Mul(a.get(i, j), constant(0)));
      }
    }
    if constexpr (kIsLone) {
      peak = hn::MaxOfLanes(Wide(), peak);
      poison = hn::SumOfLanes(Wide(), poison);
    }
    const auto finite = hn::Eq(poison, constant(0));
    blank_ = hn::IfThenZeroElse(finite, constant(std::numeric_limits<T>::quiet_NaN()));
    // Powers of two round nothing. It takes a second to reach from a subnormal.
    peak = hn::IfThenElse(hn::And(finite, hn::Gt(peak, constant(0))), peak, constant(1));
    coarse_ = power_below(peak);
    fine_ = hn::Mul(power_below(hn::Div(peak, coarse_)), constant(1 / kScale));
    const V down = hn::Div(constant(1), coarse_);
    const V up = hn::Div(constant(1), fine_);
    for (std::int64_t j = 0; j < a.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i)
        a.set(i, j, hn::IfThenElseZero(finite, hn::Mul(hn::Mul(a.get(i, j), down), up)));
    }
  }

  void leave(const Spectrum& problem, const Group<D> group) const {
    const auto& [input, left, right, values] = group;
    for (std::int64_t j = 0; j < values.columns; ++j)
      values.set(0, j,
                 hn::Add(hn::Mul(hn::Mul(values.get(0, j), narrowed(fine_)), narrowed(coarse_)),
                         narrowed(blank_)));
    const Panel<Wide> u = widened(left);
    const Panel<Wide> v = widened(right);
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
  static constexpr bool kIsLone = !std::is_same_v<D, Wide>;

  static HWY_INLINE V constant(T value) { return hn::Set(Wide(), value); }

  /// Fills the last vector of each column up with zeros.
  static HWY_INLINE Panel<Wide> widened(const Panel<D>& a) {
    constexpr std::int64_t kRows = Panel<Wide>::kLanes / kLanes;
    for (std::int64_t j = 0; kIsLone && j < a.columns; ++j)
      std::fill(a.at(a.rows, j), a.at(round_up(a.rows, kRows), j), T{0});
    return {a.data, divide_up(a.rows, kRows), a.columns, 1, a.column_step / kRows};
  }

  static HWY_INLINE hn::Vec<D> narrowed(V x) {
    if constexpr (kIsLone) {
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

  void load(const Spectrum& problem, const Panel<D>& a) const {
    const Matrices& x = problem.x;
    LaneMatrices<D, const T> from{{}, x.row_stride, x.column_stride};
    for (std::int64_t lane = 0; lane < kLanes; ++lane) from.first[lane] = x.at<T>(matrix_of(lane));
    copy_to_lanes(from, a);
    for (std::int64_t j = 0; j < a.columns && problem.symmetric; ++j) {
      for (std::int64_t i = 0; i < j; ++i) a.set(i, j, a.get(j, i));
    }
  }

  /// That of the column's first entry of the largest magnitude.
  static HWY_INLINE V sign_of(const Panel<Wide>& a, std::int64_t column) {
    V largest = constant(0);
    for (std::int64_t i = 0; i < a.rows; ++i) {
      const V entry = a.get(i, column);
      largest = hn::IfThenElse(hn::Gt(hn::Abs(entry), hn::Abs(largest)), entry, largest);
    }
    if constexpr (kIsLone) {
      const T peak = hn::GetLane(hn::MaxOfLanes(Wide(), hn::Abs(largest)));
      largest = constant(*std::find_if(a.at(0, column), a.at(a.rows, column) - 1,
                                       [&](T entry) { return std::abs(entry) == peak; }));
    }
    return hn::IfThenElse(hn::Lt(largest, constant(0)), constant(-1), constant(1));
  }

  HWY_INLINE void orient(const Panel<Wide>& a, std::int64_t column, V sign) const {
    for (std::int64_t i = 0; i < a.rows; ++i)
      a.set(i, column, hn::MulAdd(a.get(i, column), sign, blank_));
  }

  /// Spare lanes write the last matrix again.
  void store(const Panel<D>& a, const Destination& result) const {
    if (result.data == nullptr) return;
    LaneMatrices<D, T> to{{}, result.row_stride, result.column_stride};
    for (std::int64_t lane = 0; lane < kLanes; ++lane)
      to.first[lane] = part_of<T>(result.data, matrix_of(lane), result.matrix_stride);
    copy_from_lanes(a, to);
  }

  V coarse_, fine_;  ///< What the matrix was divided by.
  V blank_;          ///< Added to every result: NaN, or else 0, which leaves no zero negative.
  std::int64_t first_ = 0, used_ = 0;
};

template <class Solver>
void solve_run(const Spectrum& problem, std::int64_t begin, std::int64_t end) {
  const Matrices& x = problem.x;
  const Solver solver(
      {x.rows, x.columns, problem.left_columns, problem.right_columns, problem.symmetric});
  std::array<Passage<typename Solver::D>, std::tuple_size_v<decltype(solver.groups)>> passages;
  const auto most = static_cast<std::size_t>(Solver::groups_at_once(x.columns));
  while (begin < end) {
    std::size_t count = 0;
    for (; count < most && begin < end; ++count, begin += Solver::kLanes)
      passages[count].enter(problem, solver.groups[count].input, begin, end);
    solver.solve(count);
    for (std::size_t g = 0; g < count; ++g) passages[g].leave(problem, solver.groups[g]);
  }
}

template <class Solver>
void solve_batch(const Spectrum& problem, int threads) {
  const Matrices& x = problem.x;
  const std::int64_t groups = Solver::groups_at_once(x.columns);
  const double each =
      Solver::nanoseconds(static_cast<double>(x.rows), static_cast<double>(x.columns));
  share_batch(
      x.count, groups * Solver::kLanes, static_cast<double>(groups) * each, threads,
      [&](std::int64_t begin, std::int64_t end) { solve_run<Solver>(problem, begin, end); });
}

template <class T>
void solve_as(const Spectrum& problem, Method method, int threads) {
  if (method == Method::lapack) return solve_batch<LapackSolver<T>>(problem, threads);
  problem.symmetric ? solve_batch<JacobiEigh<T>>(problem, threads)
                    : solve_batch<JacobiSvd<T>>(problem, threads);
}

void target_solve(const Spectrum& problem, Method method, int threads) {
#if HWY_TARGET == HWY_AVX3 && HWY_STATIC_TARGET != HWY_AVX3 && (HWY_TARGETS & HWY_AVX2)
  // Narrower vectors give the same bits, and sooner if one of them holds the whole batch.
  if (problem.x.count * size_of(problem.x.dtype) <= 32)
    return N_AVX2::target_solve(problem, method, threads);
#endif
  problem.x.dtype == f32 ? solve_as<float>(problem, method, threads)
                         : solve_as<double>(problem, method, threads);
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_solve);

Method method_for(DType dtype, std::int64_t rows, std::int64_t columns) {
  // docs/linear-algebra.md has the measurements.
  const auto [shorter, longer] = std::minmax(rows, columns);
  return shorter <= (dtype == f32 ? 32 : 24) && longer <= 64 ? Method::jacobi : Method::lapack;
}

void svd(const Svd& problem, Method method, int threads) {
  // A wide matrix is solved as its transpose, whose factors are the other way round.
  const bool wide = problem.x.rows < problem.x.columns;
  Spectrum tall{wide ? problem.x.transposed() : problem.x};
  void* left = wide ? problem.vh : problem.u;
  void* right = wide ? problem.u : problem.vh;
  const std::int64_t m = tall.x.rows;
  const std::int64_t n = tall.x.columns;
  const std::int64_t width = problem.full && left != nullptr ? m : n;
  if (n == 0) {
    (tall.x.dtype == f32 ? fill_with_identities<float>
                         : fill_with_identities<double>)(left, tall.x.count, width);
    return;
  }
  tall.values = {problem.s, n, n, 1};
  tall.left = wide ? Destination{left, m * width, 1, m} : Destination{left, m * width, width, 1};
  tall.right = wide ? Destination{right, n * n, n, 1} : Destination{right, n * n, 1, n};
  tall.left_decides_signs = wide;
  tall.left_columns = left != nullptr || (wide && right != nullptr) ? width : 0;
  tall.right_columns = right != nullptr || (!wide && left != nullptr) ? n : 0;
  HWY_DYNAMIC_DISPATCH(target_solve)(tall, method, threads);
}

void eigh(const Eigh& problem, Method method, int threads) {
  const std::int64_t n = problem.x.rows;
  if (n == 0) return;
  HWY_DYNAMIC_DISPATCH(target_solve)({.x = problem.x,
                                      .symmetric = true,
                                      .values = {problem.values, n, n, 1},
                                      .right = {problem.vectors, n * n, n, 1},
                                      .right_columns = problem.vectors != nullptr ? n : 0},
                                     method, threads);
}

double linalg_working_bytes(double rows, double columns, double other) {
  const auto [n, m] = std::minmax(rows, columns);
  const double lapack = ((2 * m * n) + (5 * n * n) + (400 * m) + other + 10'000) * sizeof(double);
  // Smaller matrices may go into lanes: up to eight groups of the widest vectors, with at most 32
  // columns among them. Each has the matrix and both factors, of which one may be square.
  const double height = std::min(m, 64.0);
  return std::max(lapack, (height + 4) * ((2 * std::min(8 * n, 32.0)) + (8 * height)) * 64);
}

}  // namespace lt::kernels
#endif
