#include <lt/control_flow.h>
#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/linalg.h>
#include <lt/ops/nn.h>

#include <limits>

#include "ir/primitives/linalg.h"
#include "ops/arguments.h"

namespace lt::linalg {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::Relation;
using ops::require;
using ops::to_tensor;

namespace {

Shape joined(Shape shape, const Shape& more) {
  shape.insert(shape.end(), more.begin(), more.end());
  return shape;
}

/// A batch of matrices.
struct Batch {
  explicit Batch(const Expr& x)
      : all(x), sizes(x.shape()), rows(x.shape()[x.rank() - 2]), columns(x.shape().back()) {
    sizes.resize(x.rank() - 2);
  }

  /// With this shape for each matrix.
  Shape each(const Shape& shape) const { return joined(sizes, shape); }
  Batch broadcast(const Shape& batch) const {
    return Batch(all.broadcast(joined(batch, {rows, columns})));
  }

  Expr all;
  Shape sizes;
  Dim rows, columns;
};

Batch matrices(const Tensor& x) {
  if (x.dtype() != f32 && x.dtype() != f64)
    fail(ErrorKind::type, "the type must be f32 or f64, but got " + describe(x));
  if (x.rank() < 2)
    fail(ErrorKind::shape, "the tensor must have two dimensions or more, but got " + describe(x));
  return Batch(expr_of(x));
}

/// With `transpose`, each matrix is turned over.
Batch square_matrices(const Tensor& x, bool transpose = false) {
  const Batch given = matrices(x);
  require({Relation::equal, given.rows, given.columns, "the matrices must be square"},
          [&] { return describe(x); });
  const Expr square = given.all.reshaped(joined(given.sizes, {given.rows, given.rows}));
  return Batch(transpose ? square.matrix_transposed() : square);
}

/// The two sides of `x @ z = y`, over one batch.
struct System {
  System(const Batch& left, const Batch& right)
      : x(left.broadcast(ops::broadcast_shape(left.sizes, right.sizes))),
        y(right.broadcast(x.sizes)) {
    require({Relation::equal, x.rows, y.rows, "the two sides of the system must have one size"});
    y = Batch(y.all.reshaped(joined(x.sizes, {x.rows, y.columns})));
  }

  Batch x, y;
};

/// PyTorch's rule for the right side of `solve`.
bool holds_vectors(const Tensor& x, const Tensor& y) {
  if (y.rank() == 1 || y.rank() != x.rank() - 1) return y.rank() == 1;
  bool open = false;
  for (std::int64_t i = 0; i < y.rank(); ++i) {
    std::optional<bool> equal = ir::SizeCheck{Relation::equal, x.dim(i), y.dim(i), {}}.verdict();
    if (!equal)
      equal = ir::SizeCheck{Relation::equal, ir::settled(x.dim(i)), ir::settled(y.dim(i)), {}}
                  .verdict();
    if (equal == false) return false;
    open = open || !equal;
  }
  if (open) {
    fail(ErrorKind::trace, "the result's rank would depend on a symbol, as " + describe(y) +
                               " could be vectors or matrices for " + describe(x) +
                               ": give it a dimension more");
  }
  return true;
}

/// A system with no right sides, for the status of each matrix before it is broadcast.
Expr info_alone(const Batch& x) {
  const Expr nothing = Expr::literal(0, x.all.dtype(), x.each({x.rows, 0}));
  return ir::results_of({prim::solve, ir::Solver{}}, {x.all, nothing})[1];
}

ResultAndInfo solved(const Tensor& x, const Tensor& y, bool strict) {
  const Batch left = square_matrices(x);
  ops::require_same_type(x, y);
  const bool vectors = holds_vectors(x, y);
  const System system(left, matrices(vectors ? y.unsqueeze(-1) : y));
  const std::vector<Expr> all =
      ir::results_of({prim::solve, ir::Solver{strict}}, {system.x.all, system.y.all});
  return {to_tensor(vectors ? all[0].reshaped(system.x.each({left.rows})) : all[0]),
          to_tensor(ir::same(system.x.sizes, left.sizes) ? all[1] : info_alone(left))};
}

ResultAndInfo inverted(const Tensor& x, bool strict) {
  const Batch left = square_matrices(x);
  return solved(x, eye(left.rows, {}, x.dtype()).expand(left.all.shape()), strict);
}

ResultAndInfo factored(const Tensor& x, bool upper, bool strict) {
  const Batch a = square_matrices(x, upper);
  const std::vector<Expr> all = ir::results_of({prim::cholesky, ir::Solver{strict}}, {a.all});
  return {to_tensor(upper ? all[0].matrix_transposed() : all[0]), to_tensor(all[1])};
}

/// For each of the singular values `s` of `x`, whether it counts.
Tensor significant(const Tensor& x, const Tensor& s, std::optional<Real> atol,
                   std::optional<Real> rtol) {
  const double absolute = atol.value_or(0).value();
  const double epsilon = x.dtype() == f32 ? std::numeric_limits<float>::epsilon()
                                          : std::numeric_limits<double>::epsilon();
  const Tensor relative = rtol || absolute > 0 ? full({}, rtol.value_or(0).value(), f64)
                                               : full({}, max(x.dim(-2), x.dim(-1)), f64) * epsilon;
  // Unlike `amax`, the primitive takes a matrix with no values.
  const Tensor largest = to_tensor(expr_of(s).reduced(prim::reduce_max), f64);
  return s.to(f64) > maximum(largest * relative, absolute);
}

}  // namespace

Svd svd(const Input& x, Flag full_matrices) {
  const OpScope scope("linalg::svd", x);
  // The values alone cost less than the vectors.
  const std::vector<Expr> all =
      ir::results_of({prim::svd, ir::Factorization{full_matrices}}, {matrices(x).all}, {1, 0, 1});
  return {to_tensor(all[0]), to_tensor(all[1]), to_tensor(all[2])};
}

Tensor svdvals(const Input& x) {
  const OpScope scope("linalg::svdvals", x);
  return svd(x, /*full_matrices=*/false).s;
}

Eigh eigh(const Input& x, Triangle uplo) {
  const OpScope scope("linalg::eigh", x);
  const Batch a = square_matrices(x, uplo == Triangle::upper);
  const std::vector<Expr> all = ir::results_of(prim::eigh, {a.all}, {0, 1});
  return {to_tensor(all[0]), to_tensor(all[1])};
}

Tensor eigvalsh(const Input& x, Triangle uplo) {
  const OpScope scope("linalg::eigvalsh", x);
  return eigh(x, uplo).eigenvalues;
}

Qr qr(const Input& x, QrMode mode) {
  const OpScope scope("linalg::qr", x);
  const std::vector<Expr> all = ir::results_of(
      {prim::qr, ir::Factorization{mode == QrMode::complete}}, {matrices(x).all}, {1, 0});
  return {mode == QrMode::r ? zeros({0}, x.dtype()) : to_tensor(all[0]), to_tensor(all[1])};
}

Tensor cholesky(const Input& x, Flag upper) {
  const OpScope scope("linalg::cholesky", x);
  return factored(x, upper, /*strict=*/true).result;
}

ResultAndInfo cholesky_ex(const Input& x, Flag upper) {
  const OpScope scope("linalg::cholesky_ex", x);
  return factored(x, upper, /*strict=*/false);
}

Tensor inv(const Input& x) {
  const OpScope scope("linalg::inv", x);
  return inverted(x, /*strict=*/true).result;
}

ResultAndInfo inv_ex(const Input& x) {
  const OpScope scope("linalg::inv_ex", x);
  return inverted(x, /*strict=*/false);
}

Tensor solve(const Input& x, const Tensor& y) {
  const OpScope scope("linalg::solve", x);
  return solved(x, y, /*strict=*/true).result;
}

ResultAndInfo solve_ex(const Input& x, const Tensor& y) {
  const OpScope scope("linalg::solve_ex", x);
  return solved(x, y, /*strict=*/false);
}

Tensor solve_triangular(const Input& x, const Tensor& y, Flag upper, Flag left,
                        Flag unitriangular) {
  const OpScope scope("linalg::solve_triangular", x);
  ops::require_same_type(x, y);
  // z @ x = y is x.T @ z.T = y.T.
  const Batch given = matrices(y);
  const System system(square_matrices(x, !left),
                      left ? given : Batch(given.all.matrix_transposed()));
  const Expr solution =
      ir::results_of({prim::solve_triangular, ir::Triangular{upper == left, unitriangular}},
                     {system.x.all, system.y.all})[0];
  return to_tensor(left ? solution : solution.matrix_transposed());
}

Tensor det(const Input& x) {
  const OpScope scope("linalg::det", x);
  const Batch a = square_matrices(x);
  return to_tensor(ir::results_of(prim::determinant, {a.all})[0]);
}

Slogdet slogdet(const Input& x) {
  const OpScope scope("linalg::slogdet", x);
  const Batch a = square_matrices(x);
  const std::vector<Expr> all = ir::results_of(prim::determinant, {a.all});
  return {to_tensor(all[1]), to_tensor(all[2])};
}

Tensor pinv(const Input& x, std::optional<Real> atol, std::optional<Real> rtol) {
  const OpScope scope("linalg::pinv", x);
  const auto [u, s, vh] = svd(x, /*full_matrices=*/false);
  const Tensor counts = significant(x, s, atol, rtol);
  const Tensor inverses = where(counts, reciprocal(where(counts, s, 1)), 0);
  return matmul(vh.transpose(-1, -2) * inverses.unsqueeze(-2), u.transpose(-1, -2));
}

Tensor matrix_rank(const Input& x, std::optional<Real> atol, std::optional<Real> rtol) {
  const OpScope scope("linalg::matrix_rank", x);
  return significant(x, svdvals(x), atol, rtol).sum(-1);
}

Tensor lstsq(const Input& x, const Tensor& y) {
  const OpScope scope("linalg::lstsq", x);
  ops::require_same_type(x, y);
  const Tensor inverse = pinv(x);
  return holds_vectors(x, y) ? matmul(inverse, y.unsqueeze(-1)).select(-1, 0) : matmul(inverse, y);
}

Tensor matrix_exp(const Input& x) {
  // Scaling and squaring. Below a norm of 1, these terms of the series leave less than 1e-17.
  constexpr int kTerms = 18;
  const OpScope scope("linalg::matrix_exp", x);
  const Tensor a = to_tensor(square_matrices(x).all, f64);
  const Tensor norm = vector_norm(a, 2, {-2, -1}, /*keepdim=*/true);
  const Tensor halvings = where(isfinite(norm), clamp(ceil(log2(norm)), 0), 0);
  const Tensor small = a * exp2(-halvings);
  const Tensor identity = eye(a.dim(-1), {}, f64);
  Tensor series = identity + small / kTerms;
  for (int k = kTerms - 1; k > 0; --k) series = identity + matmul(small, series) / k;
  const auto square = [](const Tensor& power, const Tensor& left) {
    return std::vector{where(left > 0, matmul(power, power), power), left - 1};
  };
  const auto goes_on = [](const Tensor& /*power*/, const Tensor& left) { return (left > 0).any(); };
  return while_loop(goes_on, square, {series, halvings})[0].to(x.dtype());
}

}  // namespace lt::linalg
