// LAPACK's divide and conquer, behind the interface of the Jacobi solvers, as a solver with one
// lane. Included once for each target.

#if defined(LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H
#undef LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H
#else
#define LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H
#endif

#include <algorithm>

#include "kernels/linalg/lane_copy-inl.h"
#include "kernels/linalg/lapack.h"
#include "kernels/linalg/spectral_problem.h"
#include "kernels/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class Element>
class LapackSolver {
 public:
  using T = Element;
  using D = hn::CappedTag<T, 1>;
  static constexpr std::int64_t kLanes = 1;
  static constexpr T kTinyLimit = -1;  ///< No value is too small for LAPACK.

  static std::int64_t groups_at_once(std::int64_t /*columns*/) { return 1; }

  static double nanoseconds(double rows, double columns) {
    return 2000 + (rows * columns * (50 + (columns / 8)));
  }

  explicit LapackSolver(const SpectralProblem& problem)
      : m_(lapack_count(static_cast<double>(problem.x.rows))),
        n_(static_cast<int>(problem.x.columns)),
        symmetric_(problem.symmetric) {
    const std::int64_t rows = problem.x.rows;
    const std::int64_t columns = problem.x.columns;
    const bool vectors = problem.left_columns + problem.right_columns > 0;
    Group<D>& group = groups[0];
    const double m = m_;
    const double n = n_;
    group.input = allocate_matrix(rows, columns);
    group.values = {allocate(n), 1, columns, 0, 1};
    // Workspace sizes follow LAPACK's documented formulas, with room for its panels. Its workspace
    // queries are not used, because they return a T that is rounded down, and overflow silently.
    constexpr double kPanel = 64;
    if (symmetric_) {
      job_ = vectors ? 'V' : 'N';
      group.right = group.input.first_columns(problem.right_columns);
      work_size_ =
          lapack_count(((6 + kPanel) * n) + (vectors ? (2 * n * n) + (kPanel * kPanel * 2) : 1));
    } else {
      job_ = problem.left_columns > columns ? 'A' : 'S';
      if (!vectors) job_ = 'N';
      const double width =
          vectors ? static_cast<double>(std::max(problem.left_columns, columns)) : 0;
      group.left = allocate_matrix(rows, static_cast<std::int64_t>(width))
                       .first_columns(problem.left_columns);
      vt_ = allocate_matrix(columns, vectors ? columns : 0);
      // Much taller matrices are reduced to a triangle first, with no panels of their own height.
      const double panels = (std::min(m, 2 * n) + n + width) * kPanel;
      work_size_ = lapack_count((vectors ? 4 * n * n : 0) + (10 * n) + m + panels);
    }
    work_ = allocate(work_size_);
    // The workspace is free once LAPACK has returned.
    if (!symmetric_) group.right = {work_, columns, problem.right_columns, 1, vt_.column_step};
    integers_ = lapack_.allocate<int>(integer_count());
  }

  void solve(std::size_t /*count*/) const {
    const Group<D>& group = groups[0];
    const Routines<T>& routines = lapack_.routines<T>();
    const auto step = static_cast<int>(group.input.column_step);
    if (symmetric_) {
      return expect_success(lapack_.call(routines.syevd, kColumnMajor, job_, 'L', n_,
                                         group.input.data, step, group.values.data, work_,
                                         work_size_, integers_, integer_count()));
    }
    expect_success(lapack_.call(routines.gesdd, kColumnMajor, job_, m_, n_, group.input.data, step,
                                group.values.data, group.left.data, step, vt_.data,
                                static_cast<int>(vt_.column_step), work_, work_size_, integers_));
    if (group.right.columns > 0)
      copy_from_lanes(vt_, {{group.right.data}, group.right.column_step, 1});
  }

  std::array<Group<D>, 1> groups;

 private:
  int integer_count() const { return (8 * n_) + 3; }

  T* allocate(double elements) { return lapack_.allocate<T>(lapack_count(elements)); }

  /// Columns are padded to whole vectors, and to a stride that avoids cache conflicts, since LAPACK
  /// walks along rows too.
  Interleaved<D> allocate_matrix(std::int64_t rows, std::int64_t columns) {
    constexpr std::int64_t kSize = sizeof(T);
    const int step = lapack_count(static_cast<double>(padded_row_bytes(rows * kSize)) / kSize);
    return {allocate(static_cast<double>(step) * static_cast<double>(columns)), rows, columns, 1,
            step};
  }

  Lapack lapack_;
  int m_, n_;
  bool symmetric_;
  char job_ = 'N';
  int* integers_ = nullptr;
  Interleaved<D> vt_;  ///< LAPACK's right factor, which has the vectors in its rows.
  T* work_ = nullptr;
  int work_size_ = 0;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
