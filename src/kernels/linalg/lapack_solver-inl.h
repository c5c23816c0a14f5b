// LAPACK's divide and conquer, behind the interface of `Jacobi`, as a solver with one lane.
// Included once for each target.

#if defined(LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H
#undef LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H
#else
#define LT_KERNELS_LINALG_LAPACK_SOLVER_INL_H
#endif

#include <algorithm>

#include "kernels/linalg/lapack.h"
#include "kernels/linalg/panel-inl.h"
#include "kernels/memory.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class Element>
class LapackSolver {
 public:
  using T = Element;
  using D = hn::CappedTag<T, 1>;
  static constexpr std::int64_t kLanes = 1;

  static std::int64_t groups_at_once(std::int64_t /*columns*/) { return 1; }

  static double nanoseconds(double rows, double columns) {
    return 2000 + (rows * columns * (50 + (columns / 8)));
  }

  LapackSolver(std::int64_t rows, std::int64_t columns, std::int64_t left_columns, bool vectors,
               bool symmetric)
      : m_(lapack_count(static_cast<double>(rows))), n_(static_cast<int>(columns)) {
    Group<D>& group = groups[0];
    const double m = m_;
    const double n = n_;
    group.input = {allocate(m * n), rows, columns, 1, rows};
    group.values = {allocate(n), 1, columns, 0, 1};
    // Workspaces follow LAPACK's formulas with room for its panels. Its own queries come back in T,
    // rounded down, and overflow in silence.
    constexpr double kPanel = 64;
    if (symmetric) {
      job_ = vectors ? 'V' : 'N';
      group.right = {group.input.data, columns, vectors ? columns : 0, 1, columns};
      work_size_ =
          lapack_count(((6 + kPanel) * n) + (vectors ? (2 * n * n) + (kPanel * kPanel * 2) : 1));
    } else {
      job_ = left_columns > columns ? 'A' : 'S';
      if (!vectors) job_ = 'N';
      const double width = vectors ? static_cast<double>(std::max(left_columns, columns)) : 0;
      group.left = {allocate(m * width), rows, left_columns, 1, rows};
      group.right = {allocate(vectors ? n * n : 0), columns, vectors ? columns : 0, columns, 1};
      // Much taller matrices are reduced to a triangle first, with no panels of their own height.
      const double panels = (std::min(m, 2 * n) + n + width) * kPanel;
      work_size_ = lapack_count((vectors ? 4 * n * n : 0) + (10 * n) + m + panels);
    }
    work_ = allocate(work_size_);
    integers_ = Block(integer_count() * sizeof(int));
  }

  void svd(std::size_t /*count*/) const {
    const Group<D>& group = groups[0];
    expect_success(lapack_.routines<T>().gesdd(
        kColumnMajor, job_, m_, n_, group.input.data, m_, group.values.data, group.left.data, m_,
        group.right.data, n_, work_, work_size_, integers_.data<int>()));
  }

  void eigh(std::size_t /*count*/) const {
    const Group<D>& group = groups[0];
    expect_success(lapack_.routines<T>().syevd(kColumnMajor, job_, 'L', n_, group.input.data, n_,
                                               group.values.data, work_, work_size_,
                                               integers_.data<int>(), integer_count()));
  }

  std::array<Group<D>, 1> groups;

 private:
  int integer_count() const { return (8 * n_) + 3; }

  T* allocate(double elements) {
    Block& block = storage_.at(allocated_++);
    block = Block(lapack_count(elements) * sizeof(T));
    return block.data<T>();
  }

  Lapack lapack_;
  int m_, n_;
  char job_ = 'N';
  std::array<Block, 5> storage_;
  std::size_t allocated_ = 0;
  Block integers_;
  T* work_ = nullptr;
  int work_size_ = 0;
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
