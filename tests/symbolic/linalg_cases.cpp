#include <cmath>

#include "symbolic/case.h"

namespace lt::test::symbolic {
namespace {

using namespace linalg;

/// With a diagonal that outweighs the rest, either triangle is that of a positive definite matrix.
Tensor definite(const Tensor& x) { return x + eye(x.dim(-2), x.dim(-1), x.dtype()) * (4 * kBound); }

/// Some matrices of a batch become singular.
Tensor sparse(const Tensor& x) { return relu(x); }

void rectangular_cases(Table& table) {
  table.on_each({{reals(N, 3, 3)},
                 {reals(N, 4, 2)},
                 {reals(N, 2, 5).as(f64)},
                 {reals(N, 3)},
                 {reals(2, 3, N)},
                 {reals(N, N)},
                 {reals(N, M)},
                 {reals(M, N, 3)}},
                {SAME(svd(x)), SAME(svd(x, false)), SAME(svdvals(x)), SAME(qr(x)),
                 SAME(qr(x, QrMode::complete)), SAME(qr(x, QrMode::r)),
                 SAME({pinv(x), pinv(x, 0.5), pinv(x, {}, 0.3)}),
                 SAME({matrix_rank(sparse(x)), matrix_rank(x, 1.0), matrix_rank(x, {}, 0.3)})});
}

void square_cases(Table& table) {
  // The last is square for only some sizes.
  table.on_each(
      {{reals(N, 3, 3)}, {reals(N, N)}, {reals(2, N, N).as(f64)}, {reals(M, N, N)}, {reals(N, M)}},
      {SAME(eigh(x)), SAME(eigh(x, Triangle::upper)),
       SAME({eigvalsh(x), eigvalsh(x, Triangle::upper)}),
       SAME({cholesky(definite(x)), cholesky(definite(x), true)}), SAME(inv(x)), SAME(det(x)),
       SAME(slogdet(x)), SAME(cholesky_ex(x)), SAME(inv_ex(sparse(x))), NEAR(matrix_exp(x))});
  table.on({reals(N, 2, 2)}, {SAME(cholesky(x)), SAME(inv(sparse(x))), SAME(slogdet(sparse(x)))});
}

void system_cases(Table& table) {
  table.on_each({{reals(N, 3, 3), reals(N, 3, 2)},
                 {reals(3, 3), reals(N, 3, 2)},
                 {reals(N, 3, 3), reals(M, 3, 2)},
                 {reals(3, 3), reals(3, N)},
                 {reals(N, N), reals(N, 2)},
                 {reals(N, N), reals(N, M)},
                 {reals(N, N), reals(M, 2)},
                 {reals(2, N, N).as(f64), reals(1, N, N).as(f64)}},
                {SAME(solve(x, y)), SAME(solve_ex(sparse(x), y)),
                 SAME({solve_triangular(x, y, true), solve_triangular(x, y, false, true, true)}),
                 SAME(solve_triangular(x, transpose(y, -2, -1), true, false))});
  // Vectors, and then one matrix that no size turns into vectors.
  table.on_each({{reals(N, 3, 3), reals(N, 3)},
                 {reals(N, 3, 3), reals(3)},
                 {reals(N, N), reals(N)},
                 {reals(N, N), reals(M)},
                 {reals(M, N, N), reals(M, N)},
                 {reals(N, 3, 3), reals(3, 2)}},
                {SAME(solve(x, y)), SAME(solve_ex(sparse(x), y))});
  table.on_each({{reals(N, 4, 2), reals(N, 4, 3)},
                 {reals(N, 3), reals(N)},
                 {reals(N, M), reals(N, 2)},
                 {reals(N, 3), reals(M, 2)}},
                {SAME(lstsq(x, y))});
}

void norm_cases(Table& table) {
  table.on_each({{reals(N, 3)}, {reals(3, N)}, {reals(N, M).as(f64)}},
                {NEAR({vector_norm(x), vector_norm(x, 1, 1), vector_norm(x, 3, 0, true)}),
                 SAME({vector_norm(x, INFINITY, 1), vector_norm(x, -INFINITY, 1)}),
                 SAME(vector_norm(sparse(x), 0, 1)), NEAR(vector_norm(x, -1, 1))});
}

}  // namespace

void linalg_cases(Table& table) {
  rectangular_cases(table);
  square_cases(table);
  system_cases(table);
  norm_cases(table);
  // Some matrices hold NaN, two batch sizes, and operands that are the used part of a larger one.
  table.on({reals(N, 2, 2).in(-1, 9)}, {SAME(svd(log(x))), SAME(eigh(log(x))), SAME(det(log(x)))});
  table.on({reals(N, M, 2, 2)}, {SAME(svd(x)), SAME(inv(x))});
  table.on({reals(kBound, kBound)},
           {SAME(svd(narrow(x, 1, 0, n), false)), SAME(qr(transpose(narrow(x, 0, 0, n), 0, 1))),
            SAME(inv(narrow(narrow(x, 0, 0, n), 1, 0, n)))});
  // Enough for many vectors of matrices, and for the algorithms of large ones.
  table.on_each({{reals(20 * N, 3, 3)}, {reals(5 * N, 5 * N)}},
                {SAME(svd(x)), SAME(eigh(x)), SAME(qr(x)), SAME(inv(x))});
}

}  // namespace lt::test::symbolic
