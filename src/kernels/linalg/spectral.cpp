// All that the SVD and symmetric eigenvalues need around a solver, the same for both methods:
// empty and wide shapes, screening, scaling, order and signs.

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/linalg/linalg.h"
#include "kernels/linalg/share.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linalg/spectral.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linalg/jacobi-inl.h"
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
  std::int64_t left_columns = 0;  ///< That must be computed.
  bool left_decides_signs = false;

  bool has_vectors() const { return left.data != nullptr || right.data != nullptr; }
};

}  // namespace lt::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

/// Takes a lane's worth of matrices into a solver's group, and its answers out again.
template <class D>
class Passage {
 public:
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr std::int64_t kLanes = Panel<D>::kLanes;

  /// Spare lanes repeat the last matrix. One that is not finite becomes zeros.
  void enter(const Spectrum& problem, const Panel<D>& a, std::int64_t first, std::int64_t end) {
    first_ = first;
    used_ = std::min(kLanes, end - first);
    load(problem, a);
    V peak = constant(0);
    V poison = constant(0);
    for (std::int64_t j = 0; j < a.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i) {
        peak = hn::Max(peak, hn::Abs(a.get(i, j)));
        poison = hn::Add(poison, hn::Mul(a.get(i, j), constant(0)));
      }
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

  /// `places` has room for a lane's worth of numbers for each value.
  void leave(const Spectrum& problem, const Group<D>& group, std::int32_t* places) const {
    const std::int64_t n = group.values.columns;
    rank(group.values, /*rising=*/problem.symmetric, places);
    for (std::int64_t j = 0; j < n; ++j)
      group.values.set(0, j,
                       hn::Add(hn::Mul(hn::Mul(group.values.get(0, j), fine_), coarse_), blank_));
    store(group.values, places, n, problem.values);
    if (!problem.has_vectors()) return;

    for (std::int64_t j = 0; j < std::max(n, group.left.columns); ++j) {
      const V sign = sign_of(problem.left_decides_signs || j >= n ? group.left : group.right, j);
      if (j < group.left.columns) orient(group.left, j, sign);
      if (j < n) orient(group.right, j, sign);
    }
    store(group.left, places, n, problem.left);
    store(group.right, places, n, problem.right);
  }

 private:
  static HWY_INLINE V constant(T value) { return hn::Set(D(), value); }

  static HWY_INLINE V power_below(V x) {
    return hn::Max(hn::And(x, constant(std::numeric_limits<T>::infinity())),
                   constant(std::numeric_limits<T>::min()));
  }

  void load(const Spectrum& problem, const Panel<D>& a) const {
    const Matrices& x = problem.x;
    std::array<const T*, kLanes> sources;
    for (std::int64_t lane = 0; lane < kLanes; ++lane)
      sources[lane] = x.at<T>(first_ + std::min(lane, used_ - 1));
    for (std::int64_t j = 0; j < a.columns; ++j) {
      for (std::int64_t i = problem.symmetric ? j : 0; i < a.rows; ++i) {
        const std::int64_t offset = (i * x.row_stride) + (j * x.column_stride);
        T* to = a.at(i, j);
        HWY_UNROLL(16)
        for (std::int64_t lane = 0; lane < kLanes; ++lane)
          std::memcpy(to + lane, sources[lane] + offset, sizeof(T));
      }
    }
    for (std::int64_t j = 0; j < a.columns && problem.symmetric; ++j) {
      for (std::int64_t i = 0; i < j; ++i) a.set(i, j, a.get(j, i));
    }
  }

  /// The place of each value in a stable order.
  static void rank(const Panel<D>& values, bool rising, std::int32_t* places) {
    for (std::int64_t j = 0; j < values.columns; ++j) {
      V place = constant(0);
      for (std::int64_t k = 0; k < values.columns; ++k) {
        const V low = values.get(0, rising ? k : j);
        const V high = values.get(0, rising ? j : k);
        place = hn::Add(
            place, hn::IfThenElseZero(k < j ? hn::Le(low, high) : hn::Lt(low, high), constant(1)));
      }
      std::array<T, kLanes> lanes;
      hn::StoreU(place, D(), lanes.data());
      for (const T lane : lanes) *places++ = static_cast<std::int32_t>(lane);
    }
  }

  /// That of the column's first entry of the largest magnitude.
  static HWY_INLINE V sign_of(const Panel<D>& a, std::int64_t column) {
    V largest = constant(0);
    for (std::int64_t i = 0; i < a.rows; ++i) {
      const V entry = a.get(i, column);
      largest = hn::IfThenElse(hn::Gt(hn::Abs(entry), hn::Abs(largest)), entry, largest);
    }
    return hn::IfThenElse(hn::Lt(largest, constant(0)), constant(-1), constant(1));
  }

  HWY_INLINE void orient(const Panel<D>& a, std::int64_t column, V sign) const {
    for (std::int64_t i = 0; i < a.rows; ++i)
      a.set(i, column, hn::MulAdd(a.get(i, column), sign, blank_));
  }

  /// The first `ranked` columns go to their places, and the others stay where they are.
  void store(const Panel<D> a, const std::int32_t* places, std::int64_t ranked,
             const Destination to) const {
    if (to.data == nullptr) return;
    for (std::int64_t j = 0; j < a.columns; ++j) {
      // Spare lanes write the last matrix again, which keeps the inner loop's length fixed.
      std::array<T*, kLanes> columns;
      for (std::int64_t lane = 0; lane < kLanes; ++lane) {
        const std::int64_t place = j < ranked ? places[(j * kLanes) + lane] : j;
        columns[lane] = part_of<T>(to.data, first_ + std::min(lane, used_ - 1), to.matrix_stride) +
                        (place * to.column_stride);
      }
      for (std::int64_t i = 0; i < a.rows; ++i) {
        const T* from = a.at(i, j);
        const std::int64_t offset = i * to.row_stride;
        HWY_UNROLL(16)
        for (std::int64_t lane = 0; lane < kLanes; ++lane)
          std::memcpy(columns[lane] + offset, from + lane, sizeof(T));
      }
    }
  }

  V coarse_, fine_;  ///< What the matrix was divided by.
  V blank_;          ///< Added to every result: NaN, or else 0, which leaves no zero negative.
  std::int64_t first_ = 0, used_ = 0;
};

template <class Solver>
void solve_run(const Spectrum& problem, std::int64_t begin, std::int64_t end) {
  const Matrices& x = problem.x;
  const Solver solver(x.rows, x.columns, problem.left_columns, problem.has_vectors(),
                      problem.symmetric);
  const Block places(x.columns * Solver::kLanes * sizeof(std::int32_t));
  std::array<Passage<typename Solver::D>, std::tuple_size_v<decltype(solver.groups)>> passages;
  const auto most = static_cast<std::size_t>(Solver::groups_at_once(x.columns));
  while (begin < end) {
    std::size_t count = 0;
    for (; count < most && begin < end; ++count, begin += Solver::kLanes)
      passages[count].enter(problem, solver.groups[count].input, begin, end);
    problem.symmetric ? solver.eigh(count) : solver.svd(count);
    for (std::size_t g = 0; g < count; ++g)
      passages[g].leave(problem, solver.groups[g], places.data<std::int32_t>());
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

void target_solve(const Spectrum& problem, Method method, int threads) {
#if HWY_TARGET == HWY_AVX3 && HWY_STATIC_TARGET != HWY_AVX3 && (HWY_TARGETS & HWY_AVX2)
  // Narrower vectors give the same bits, and sooner if one of them holds the whole batch.
  if (problem.x.count * size_of(problem.x.dtype) <= 32)
    return N_AVX2::target_solve(problem, method, threads);
#endif
  if (method == Method::jacobi) {
    problem.x.dtype == f32 ? solve_batch<Jacobi<float>>(problem, threads)
                           : solve_batch<Jacobi<double>>(problem, threads);
  } else {
    problem.x.dtype == f32 ? solve_batch<LapackSolver<float>>(problem, threads)
                           : solve_batch<LapackSolver<double>>(problem, threads);
  }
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
  tall.values = {problem.s, n, 0, 1};
  tall.left = wide ? Destination{left, m * width, 1, m} : Destination{left, m * width, width, 1};
  tall.right = wide ? Destination{right, n * n, n, 1} : Destination{right, n * n, 1, n};
  tall.left_decides_signs = wide;
  tall.left_columns = left != nullptr || (wide && right != nullptr) ? width : 0;
  HWY_DYNAMIC_DISPATCH(target_solve)(tall, method, threads);
}

void eigh(const Eigh& problem, Method method, int threads) {
  const std::int64_t n = problem.x.rows;
  if (n == 0) return;
  HWY_DYNAMIC_DISPATCH(target_solve)({.x = problem.x,
                                      .symmetric = true,
                                      .values = {problem.values, n, 0, 1},
                                      .right = {problem.vectors, n * n, n, 1}},
                                     method, threads);
}

double linalg_working_bytes(double rows, double columns, double other) {
  const auto [n, m] = std::minmax(rows, columns);
  const double lapack = ((2 * m * n) + (5 * n * n) + (400 * m) + other + 10'000) * sizeof(double);
  // The largest matrices that go into lanes, of the widest vectors.
  const double height = std::min(m, 64.0) + std::min(n, 32.0) + 2;
  return std::max(lapack, 4 * height * std::min(m, 64.0) * 64);
}

}  // namespace lt::kernels
#endif
