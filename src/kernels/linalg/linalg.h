#pragma once

// Batched decompositions. Results are row-major, of the operand's type unless it says otherwise,
// and any of them may be null. A matrix that is not finite gets NaN. The bits of a matrix's results
// depend on that matrix alone: not on its batch, nor on the threads.

#include <cstdint>
#include <optional>

#include "kernels/linalg/matrices.h"

namespace lt::kernels {

/// Jacobi rotations with a matrix in each vector lane, or LAPACK on one matrix at a time.
enum class Method : std::uint8_t { jacobi, lapack };
Method method_for(DType dtype, std::int64_t rows, std::int64_t columns);

struct Svd {
  Matrices x;
  bool full = false;  ///< `u` and `vh` are square.
  void* u = nullptr;
  void* s = nullptr;
  void* vh = nullptr;
};
void svd(const Svd& problem, Method method, int threads);

struct Eigh {
  Matrices x;  ///< Its lower triangle is read.
  void* values = nullptr;
  void* vectors = nullptr;
};
void eigh(const Eigh& problem, Method method, int threads);

/// With `complete`, `q` is square and `r` has the shape of `x`.
void qr(const Matrices& x, bool complete, void* q, void* r, int threads);

// `cholesky` and `solve` return the index of the first matrix whose `info` is not 0. The result for
// such a matrix is NaN.
/// Reads only the lower triangle of `x`.
std::optional<std::int64_t> cholesky(const Matrices& x, void* lower, std::int32_t* info,
                                     int threads);
std::optional<std::int64_t> solve(const Matrices& x, const Matrices& y, void* solution,
                                  std::int32_t* info, int threads);

void solve_triangular(const Matrices& x, const Matrices& y, bool upper, bool unit, void* solution,
                      int threads);

void determinant(const Matrices& x, void* value, void* sign, void* logarithm, int threads);

/// The most that one thread of any of the above allocates for a matrix of this size, with a second
/// operand or a square factor of `other` elements.
double linalg_working_bytes(double rows, double columns, double other);

}  // namespace lt::kernels
