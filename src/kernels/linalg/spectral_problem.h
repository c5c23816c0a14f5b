#pragma once

#include <cstdint>

#include "kernels/linalg/matrices.h"

namespace lt::kernels {

/// No side of a matrix that Jacobi's methods take is longer.
inline constexpr int kLongestSmallSide = 64;

/// Where the columns of a solver's factor go in a result's matrices.
struct ResultView {
  void* data = nullptr;
  std::int64_t matrix_stride = 0, row_stride = 0, column_stride = 0;
};

/// A batch with no fewer rows than columns, and at least one of those.
struct SpectralProblem {
  Matrices x;
  bool symmetric = false;
  ResultView values{}, left{}, right{};
  std::int64_t left_columns = 0, right_columns = 0;  ///< That must be computed; 0 if none.
  bool left_decides_signs = false;
};

}  // namespace lt::kernels
