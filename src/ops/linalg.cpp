#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/linalg.h>
#include <lt/ops/nn.h>

#include <limits>

#include "ops/arguments.h"

namespace lt::linalg {

using ops::Call;
using ops::describe;
using ops::Expr;
using ops::fail;
using ops::Op;
using ops::Relation;
using ops::require;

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

  /// The type of a result with this shape for each matrix.
  ir::TensorType each(const Shape& shape) const { return {all.dtype(), joined(sizes, shape)}; }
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
  return Batch(Expr::of(x));
}

/// With `transpose`, each matrix is turned over.
Batch square_matrices(const Tensor& x, bool transpose = false) {
  const Batch given = matrices(x);
  require({Relation::equal, given.rows, given.columns, "the matrices must be square"},
          [&] { return describe(x); });
  const Expr square = given.all.reshaped(joined(given.sizes, {given.rows, given.rows}));
  return Batch(transpose ? square.turned() : square);
}

/// The two sides of `x @ z = y`, over one batch.
struct System {
  System(const Batch& left, const Batch& right)
      : x(left.broadcast(ops::broadcast_shape(left.sizes, right.sizes))),
        y(right.broadcast(x.sizes)) {
    require({Relation::equal, x.rows, y.rows, "the two sides of the system must have one size"});
    y = Batch(y.all.reshaped(joined(x.sizes, {x.rows, y.columns})));
  }

  Expr solved(Op op, std::int64_t option) const {
    return {{.op = op, .option = option}, {x.all, y.all}};
  }
  Expr solution(const Expr& primitive) const {
    return result_of(primitive, 0, x.each({x.rows, y.columns}), 0);
  }

  Batch x, y;
};

Tensor info_of(const Expr& primitive, const Batch& x) {
  return result_of(primitive, 1, {i32, x.sizes}, 0).tensor();
}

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
Expr factors_alone(const Batch& x) {
  return apply(Op::solve, x.all, Expr::literal(0, x.all.dtype(), x.each({x.rows, 0}).shape));
}

ResultAndInfo solved(const Tensor& x, const Tensor& y, bool strict) {
  const Batch left = square_matrices(x);
  ops::require_same_type(x, y);
  const bool vectors = holds_vectors(x, y);
  const System system(left, matrices(vectors ? y.unsqueeze(-1) : y));
  const Expr primitive = system.solved(Op::solve, strict ? 1 : 0);
  const Expr solution = system.solution(primitive);
  return {(vectors ? solution.reshaped(system.x.each({left.rows}).shape) : solution).tensor(),
          info_of(ir::same(system.x.sizes, left.sizes) ? primitive : factors_alone(left), left)};
}

ResultAndInfo inverted(const Tensor& x, bool strict) {
  const Batch left = square_matrices(x);
  return solved(x, eye(left.rows, {}, x.dtype()).expand(left.all.shape()), strict);
}

ResultAndInfo factored(const Tensor& x, bool upper, bool strict) {
  const Batch a = square_matrices(x, upper);
  const Expr primitive({.op = Op::cholesky, .option = strict ? 1 : 0}, {a.all});
  const Expr lower = result_of(primitive, 0, a.each({a.rows, a.rows}), 0);
  return {(upper ? lower.turned() : lower).tensor(), info_of(primitive, a)};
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
  const Tensor largest = Expr::of(s).reduced(Op::reduce_max).tensor(f64);
  return s.to(f64) > maximum(largest * relative, absolute);
}

}  // namespace

Svd svd(const Input& x, Flag full_matrices) {
  const Call call("linalg::svd", x);
  const Batch a = matrices(x);
  const Dim k = min(a.rows, a.columns);
  const Expr all({.op = Op::svd, .option = full_matrices ? 1 : 0}, {a.all});
  return {result_of(all, 0, a.each({a.rows, full_matrices ? a.rows : k}), 1).tensor(),
          result_of(all, 1, a.each({k}), 0).tensor(),
          result_of(all, 2, a.each({full_matrices ? a.columns : k, a.columns}), 1).tensor()};
}

Tensor svdvals(const Input& x) {
  const Call call("linalg::svdvals", x);
  return svd(x, /*full_matrices=*/false).s;
}

Eigh eigh(const Input& x, Triangle uplo) {
  const Call call("linalg::eigh", x);
  const Batch a = square_matrices(x, uplo == Triangle::upper);
  const Expr all = apply(Op::eigh, a.all);
  return {result_of(all, 0, a.each({a.rows}), 0).tensor(),
          result_of(all, 1, a.each({a.rows, a.rows}), 1).tensor()};
}

Tensor eigvalsh(const Input& x, Triangle uplo) {
  const Call call("linalg::eigvalsh", x);
  return eigh(x, uplo).eigenvalues;
}

Qr qr(const Input& x, QrMode mode) {
  const Call call("linalg::qr", x);
  const Batch a = matrices(x);
  const Dim k = mode == QrMode::complete ? a.rows : min(a.rows, a.columns);
  const Expr all({.op = Op::qr, .option = mode == QrMode::complete ? 1 : 0}, {a.all});
  return {mode == QrMode::r ? zeros({0}, x.dtype())
                            : result_of(all, 0, a.each({a.rows, k}), 1).tensor(),
          result_of(all, 1, a.each({k, a.columns}), 0).tensor()};
}

Tensor cholesky(const Input& x, Flag upper) {
  const Call call("linalg::cholesky", x);
  return factored(x, upper, /*strict=*/true).result;
}

ResultAndInfo cholesky_ex(const Input& x, Flag upper) {
  const Call call("linalg::cholesky_ex", x);
  return factored(x, upper, /*strict=*/false);
}

Tensor inv(const Input& x) {
  const Call call("linalg::inv", x);
  return inverted(x, /*strict=*/true).result;
}

ResultAndInfo inv_ex(const Input& x) {
  const Call call("linalg::inv_ex", x);
  return inverted(x, /*strict=*/false);
}

Tensor solve(const Input& x, const Tensor& y) {
  const Call call("linalg::solve", x);
  return solved(x, y, /*strict=*/true).result;
}

ResultAndInfo solve_ex(const Input& x, const Tensor& y) {
  const Call call("linalg::solve_ex", x);
  return solved(x, y, /*strict=*/false);
}

Tensor solve_triangular(const Input& x, const Tensor& y, Flag upper, Flag left,
                        Flag unitriangular) {
  const Call call("linalg::solve_triangular", x);
  ops::require_same_type(x, y);
  // z @ x = y is x.T @ z.T = y.T.
  const Batch given = matrices(y);
  const System system(square_matrices(x, !left), left ? given : Batch(given.all.turned()));
  const Expr solution = system.solution(
      system.solved(Op::solve_triangular, (upper == left ? 1 : 0) + (unitriangular ? 2 : 0)));
  return (left ? solution : solution.turned()).tensor();
}

Tensor det(const Input& x) {
  const Call call("linalg::det", x);
  const Batch a = square_matrices(x);
  return result_of(apply(Op::determinant, a.all), 0, a.each({}), 0).tensor();
}

Slogdet slogdet(const Input& x) {
  const Call call("linalg::slogdet", x);
  const Batch a = square_matrices(x);
  const Expr all = apply(Op::determinant, a.all);
  return {result_of(all, 1, a.each({}), 0).tensor(), result_of(all, 2, a.each({}), 0).tensor()};
}

Tensor pinv(const Input& x, std::optional<Real> atol, std::optional<Real> rtol) {
  const Call call("linalg::pinv", x);
  const auto [u, s, vh] = svd(x, /*full_matrices=*/false);
  const Tensor inverses = where(significant(x, s, atol, rtol), reciprocal(s), 0);
  return matmul(vh.transpose(-1, -2) * inverses.unsqueeze(-2), u.transpose(-1, -2));
}

Tensor matrix_rank(const Input& x, std::optional<Real> atol, std::optional<Real> rtol) {
  const Call call("linalg::matrix_rank", x);
  return significant(x, svdvals(x), atol, rtol).sum(-1);
}

}  // namespace lt::linalg
