// The SVD and the symmetric eigenproblem, for batches. The driver here is written once over vectors
// of any width, with a matrix in each lane. The two Jacobi solvers use the processor's width, and
// LAPACK is a solver of width 1, so all three share one `Normalizer`. A matrix whose values may be
// too small for a Jacobi solver is solved again in extended_jacobi.cpp.

#include <algorithm>

#include "kernels/linalg/extended_jacobi.h"
#include "kernels/linalg/linalg.h"
#include "kernels/linalg/parallel_batch.h"
#include "kernels/linalg/spectral_problem.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linalg/spectral.cpp"
#include <hwy/foreach_target.h>

#include "kernels/linalg/jacobi_eigh-inl.h"
#include "kernels/linalg/jacobi_svd-inl.h"
#include "kernels/linalg/lapack_solver-inl.h"
#include "kernels/linalg/normalizer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

/// For each lane, how many of its scaled values are at most `limit` in magnitude.
template <class D>
HWY_INLINE hn::Vec<D> count_tiny(const Interleaved<D>& values, hn::TFromD<D> limit) {
  hn::Vec<D> count = hn::Zero(D());
  for (std::int64_t j = 0; j < values.columns; ++j) {
    const auto is_tiny = hn::Le(hn::Abs(values.get(0, j)), hn::Set(D(), limit));
    count = hn::Add(count, hn::IfThenElseZero(is_tiny, hn::Set(D(), 1)));
  }
  return count;
}

template <class Solver>
void solve_run(const SpectralProblem& problem, std::int64_t begin, std::int64_t end) {
  using D = Solver::D;
  using T = Solver::T;
  const Matrices& x = problem.x;
  const Solver solver(problem);
  std::array<Normalizer<D>, std::tuple_size_v<decltype(solver.groups)>> normalizers;
  const auto most = static_cast<std::size_t>(Solver::groups_at_once(x.columns));
  while (begin < end) {
    std::int64_t first = begin;
    std::size_t count = 0;
    for (; count < most && begin < end; ++count, begin += Solver::kLanes)
      normalizers[count].preprocess(problem, solver.groups[count].input, begin, end);
    solver.solve(count);
    for (std::size_t g = 0; g < count; ++g, first += Solver::kLanes) {
      const hn::Vec<D> tiny = count_tiny(solver.groups[g].values, Solver::kTinyLimit);
      normalizers[g].postprocess(problem, solver.groups[g]);
      if (hn::AllTrue(D(), hn::Eq(tiny, hn::Zero(D())))) continue;
      std::array<T, Solver::kLanes> counts;
      hn::StoreU(tiny, D(), counts.data());
      for (std::int64_t lane = 0; lane < std::min(Solver::kLanes, end - first); ++lane) {
        if (counts[lane] == 0) continue;
        refine_tiny_values(problem, first + lane, static_cast<int>(counts[lane]),
                           Solver::kTinyLimit / kScale);
      }
    }
  }
}

template <class Solver>
void solve_batch(const SpectralProblem& problem, int threads) {
  const Matrices& x = problem.x;
  const std::int64_t groups = Solver::groups_at_once(x.columns);
  const double each =
      Solver::nanoseconds(static_cast<double>(x.rows), static_cast<double>(x.columns));
  parallel_for_batch(
      x.count, groups * Solver::kLanes, static_cast<double>(groups) * each, threads,
      [&](std::int64_t begin, std::int64_t end) { solve_run<Solver>(problem, begin, end); });
}

template <class T>
void solve_as(const SpectralProblem& problem, Method method, int threads) {
  if (method == Method::lapack) return solve_batch<LapackSolver<T>>(problem, threads);
  problem.symmetric ? solve_batch<JacobiEigh<T>>(problem, threads)
                    : solve_batch<JacobiSvd<T>>(problem, threads);
}

void target_solve(const SpectralProblem& problem, Method method, int threads) {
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
  return shorter <= (dtype == f32 ? 32 : 24) && longer <= kLongestSmallSide ? Method::jacobi
                                                                            : Method::lapack;
}

void svd(const Svd& problem, Method method, int threads) {
  // A wide matrix is solved as its transpose, whose factors are the other way round.
  const bool wide = problem.x.rows < problem.x.columns;
  SpectralProblem tall{wide ? problem.x.transposed() : problem.x};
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
  tall.left = wide ? ResultView{left, m * width, 1, m} : ResultView{left, m * width, width, 1};
  tall.right = wide ? ResultView{right, n * n, n, 1} : ResultView{right, n * n, 1, n};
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
