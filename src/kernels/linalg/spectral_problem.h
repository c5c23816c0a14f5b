#pragma once

#include <cstdint>

#include "kernels/linalg/matrices.h"

namespace lt::kernels {

/// The longest side of a matrix that the Jacobi solvers take.
inline constexpr int kLongestSmallSide = 64;

/// A strided view of one result, into which a solver's factor is stored. `data` is null if the
/// result is not wanted.
struct ResultView {
  void* data = nullptr;
  std::int64_t matrix_stride = 0, row_stride = 0, column_stride = 0;
};

/// A batch of SVDs or symmetric eigenproblems, in the form that the solvers take: the matrices have
/// at least one column, and no fewer rows than columns.
struct SpectralProblem {
  Matrices x;
  bool symmetric = false;
  ResultView values{}, left{}, right{};
  std::int64_t left_columns = 0, right_columns = 0;  ///< How many vectors to compute, or 0.
  bool left_decides_signs = false;
};

}  // namespace lt::kernels
