#pragma once

// The SVD of a batch as it is written without lt: a loop over the matrices on OpenMP's threads,
// which stay alive between calls.
//
// Both libraries work on column-major matrices, and so see the transpose of a row-major one. Its
// factors are the same two, swapped and transposed, so nothing needs to be rearranged.

#include <cstdint>
#include <string>

namespace bench {

/// `count` row-major matrices of `size` by `size`, and room for their results.
struct SvdBatch {
  std::int64_t count;
  int size;
  const float* x;
  float* u;
  float* s;
  float* vh;
};

void lapacke_svd(const SvdBatch& batch, int threads);
std::string lapacke_version();

/// For sizes of 3, 9 and 32.
void eigen_svd(const SvdBatch& batch, int threads);
std::string eigen_version();

}  // namespace bench
