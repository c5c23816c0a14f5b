#pragma once

// Linear algebra on the last two dimensions of `f32` and `f64` tensors. The others are a batch.
// A matrix with NaN or an infinity gets NaN results, and does not disturb the rest of its batch.

#include <lt/tensor.h>

#include <cstdint>
#include <optional>

namespace lt::linalg {

/// `x = u @ diag(s) @ vh`, with `s` falling. The entry of largest magnitude in each row of `vh` is
/// positive.
struct Svd {
  Tensor u;
  Tensor s;
  Tensor vh;
};
/// With k = min(m, n), `s` is [..., k]. `u` and `vh` are square, or else [..., m, k] and
/// [..., k, n].
LT_API Svd svd(const Input& x, Flag full_matrices = true);
LT_API Tensor svdvals(const Input& x);

/// Which half of a symmetric matrix is read: PyTorch's `UPLO`.
enum class Triangle : std::uint8_t { lower, upper };

/// The eigenvalues rise. The entry of largest magnitude in each column of `eigenvectors` is
/// positive.
struct Eigh {
  Tensor eigenvalues;
  Tensor eigenvectors;
};
LT_API Eigh eigh(const Input& x, Triangle uplo = Triangle::lower);
LT_API Tensor eigvalsh(const Input& x, Triangle uplo = Triangle::lower);

/// With `r`, the result's `q` is empty.
enum class QrMode : std::uint8_t { reduced, complete, r };
struct Qr {
  Tensor q;
  Tensor r;
};
LT_API Qr qr(const Input& x, QrMode mode = QrMode::reduced);

/// These three throw from the evaluation that meets an indefinite or singular matrix, and name it.
/// `cholesky` reads the triangle that it returns.
LT_API Tensor cholesky(const Input& x, Flag upper = false);
LT_API Tensor inv(const Input& x);
/// The z of `x @ z = y`. `y` holds vectors if it has one dimension or all but the last of `x`.
LT_API Tensor solve(const Input& x, const Tensor& y);

/// What the `_ex` forms give instead of throwing.
struct ResultAndInfo {
  Tensor result;  ///< NaN where `info` is not 0.
  Tensor info;    ///< An `i32` for each matrix: 0, or the pivot that failed, counted from 1.
};
LT_API ResultAndInfo cholesky_ex(const Input& x, Flag upper = false);
LT_API ResultAndInfo inv_ex(const Input& x);
LT_API ResultAndInfo solve_ex(const Input& x, const Tensor& y);

/// The z of `x @ z = y`, or unless `left` of `z @ x = y`. A 0 on the diagonal is no error.
LT_API Tensor solve_triangular(const Input& x, const Tensor& y, Flag upper, Flag left = true,
                               Flag unitriangular = false);

LT_API Tensor det(const Input& x);
struct Slogdet {
  Tensor sign;
  Tensor logabsdet;
};
LT_API Slogdet slogdet(const Input& x);

/// Singular values up to `max(atol, rtol * largest)` count as 0. `rtol` is by default `max(m, n)`
/// times the type's epsilon, or 0 if `atol` is positive.
LT_API Tensor pinv(const Input& x, std::optional<Real> atol = {}, std::optional<Real> rtol = {});
/// `i64`, and 0 for a matrix with NaN or an infinity.
LT_API Tensor matrix_rank(const Input& x, std::optional<Real> atol = {},
                          std::optional<Real> rtol = {});

/// The z of least norm that minimises `|x @ z - y|`. `y` is as for `solve`.
LT_API Tensor lstsq(const Input& x, const Tensor& y);
LT_API Tensor matrix_exp(const Input& x);

/// Over `dims`, or else all elements, of any real type.
LT_API Tensor vector_norm(const Input& x, Real ord = 2, const Dims& dims = {},
                          Flag keepdim = false);

}  // namespace lt::linalg
