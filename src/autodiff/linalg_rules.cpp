// Decompositions and solvers. Those of symmetric matrices have symmetric gradients.

#include <lt/lt.h>

#include <array>

#include "autodiff/rules.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/linalg.h"
#include "ops/arguments.h"

namespace lt::autodiff {
namespace {

using ops::to_tensor;

Tensor turned(const Tensor& x) { return x.transpose(-1, -2); }
Tensor times(const Tensor& a, const Tensor& b, const Tensor& c) { return matmul(matmul(a, b), c); }
Tensor result(const Node& node, std::int64_t index) { return to_tensor(node.result(index)); }
Tensor cotangent(const Node& node, std::int64_t index) {
  const std::optional<Expr> given = node.cotangent(index);
  return to_tensor(given ? *given : node.result(index).like(0));
}
void add(const Node& node, std::size_t i, const Tensor& term) { node.add(i, ops::expr_of(term)); }

/// x[i, j] / (values[j] - values[i]), with 0 on the diagonal. An entry that is 0 stays so at equal
/// values too: the loss then does not depend on how their vectors are chosen.
Tensor over_gaps(const Tensor& x, const Tensor& values) {
  const Tensor gaps = values.unsqueeze(-2) - values.unsqueeze(-1);
  const Tensor is_unused = (eye(values.dim(-1), {}, x.dtype()) != 0) | ((x == 0) & (gaps == 0));
  return where(is_unused, 0, x / where(is_unused, 1, gaps));
}

/// x / divisors, where 0 stays 0.
Tensor quotient(const Tensor& x, const Tensor& divisors) {
  return x / where((x == 0) & (divisors == 0), 1, divisors);
}

void svd(const Node& node) {
  const Tensor s = result(node, 1);
  const Dim k = s.dim(-1);
  // Vectors that only complete a square factor are arbitrary, and have no gradient.
  const auto columns = [&](const Tensor& x) {
    return to_tensor(ir::narrowed(ops::expr_of(x), x.rank() - 1, 0, k));
  };
  const Tensor u = columns(result(node, 0));
  const Tensor v = columns(turned(result(node, 2)));
  if (!node.cotangent(0) && !node.cotangent(2))
    return add(node, 0, matmul(u * cotangent(node, 1).unsqueeze(-2), turned(v)));
  const Tensor gu = columns(cotangent(node, 0));
  const Tensor gv = columns(turned(cotangent(node, 2)));
  const Tensor in_u = matmul(turned(u), gu);
  const Tensor in_v = matmul(turned(v), gv);
  const Tensor turns =
      (in_u - turned(in_u)) * s.unsqueeze(-2) + s.unsqueeze(-1) * (in_v - turned(in_v));
  Tensor total = times(u, over_gaps(turns, s * s) + diag_embed(cotangent(node, 1)), turned(v));
  // The parts outside the span of the vectors, of which a square factor has none.
  if (!ir::provably_le(u.dim(-2), k)) {
    const Tensor is_tall = full({}, u.dim(-2) - k, i64) > 0;
    total = total +
            matmul(quotient(where(is_tall, gu - matmul(u, in_u), 0), s.unsqueeze(-2)), turned(v));
  }
  if (!ir::provably_le(v.dim(-2), k)) {
    const Tensor is_wide = full({}, v.dim(-2) - k, i64) > 0;
    total = total +
            matmul(u, turned(quotient(where(is_wide, gv - matmul(v, in_v), 0), s.unsqueeze(-2))));
  }
  add(node, 0, total);
}

void eigh(const Node& node) {
  const Tensor v = result(node, 1);
  Tensor inner = diag_embed(cotangent(node, 0));
  if (node.cotangent(1)) {
    const Tensor turns = matmul(turned(v), cotangent(node, 1));
    inner = inner + over_gaps((turns - turned(turns)) * 0.5, result(node, 0));
  }
  add(node, 0, times(v, inner, turned(v)));
}

/// For matrices that are not wide.
Tensor qr_cotangent(const Tensor& q, const Tensor& r, const Tensor& gq, const Tensor& gr) {
  const Tensor m = triu(matmul(gr, turned(r)) - matmul(turned(q), gq));
  return linalg::solve_triangular(turned(r), gq + matmul(q, m + turned(triu(m, 1))),
                                  /*upper=*/false, /*left=*/false);
}

/// A wide matrix is a square one beside a rest, which Q turns into the rest of R.
void qr(const Node& node) {
  const Tensor x = to_tensor(node[0]);
  if (node.as<ir::Factorization>().square_factors) {
    ops::require({ops::Relation::at_most, x.dim(-2), x.dim(-1),
                  "a complete factorisation has a gradient only with no more rows than columns",
                  ErrorKind::unsupported},
                 [&] { return ops::describe(x); });
  }
  const Tensor q = result(node, 0);
  const Tensor r = result(node, 1);
  const Tensor gr = cotangent(node, 1);
  const Dim k = q.dim(-1);
  if (ir::same(k, x.dim(-1))) return add(node, 0, qr_cotangent(q, r, cotangent(node, 0), gr));
  const auto rest = [&](const Tensor& whole) { return whole.narrow(-1, k, x.dim(-1) - k); };
  const Tensor gq = cotangent(node, 0) + matmul(rest(x), turned(rest(gr)));
  add(node, 0,
      cat({qr_cotangent(q, r.narrow(-1, 0, k), gq, gr.narrow(-1, 0, k)), matmul(q, rest(gr))}, -1));
}

void determinant(const Node& node) {
  const Tensor x = to_tensor(node[0]);
  const auto each = [](const Tensor& numbers) { return numbers.unsqueeze(-1).unsqueeze(-1); };
  if (node.cotangent(2)) add(node, 0, each(cotangent(node, 2)) * turned(linalg::inv_ex(x).result));
  if (!node.cotangent(0)) return;
  // The cofactors, which unlike the inverse exist for a singular matrix. Only such a matrix goes
  // through the SVD, whose own gradient is undefined at equal singular values.
  const Tensor is_singular = each(result(node, 0) == 0);
  const Tensor identity = eye(x.dim(-1), {}, x.dtype());
  const Tensor regular =
      each(result(node, 0)) * turned(linalg::inv_ex(where(is_singular, identity, x)).result);
  const auto [u, s, vh] = linalg::svd(
      where(is_singular, x, diag(arange(x.dim(-1)).to(x.dtype()) + 1)), /*full_matrices=*/false);
  const Tensor others = prod(where(identity != 0, 1, s.unsqueeze(-2)), -1);
  const Tensor singular =
      each(stop_gradient(linalg::det(matmul(u, vh)))) * matmul(u * others.unsqueeze(-2), vh);
  add(node, 0, each(cotangent(node, 0)) * where(is_singular, singular, regular));
}

void solve(const Node& node) {
  const Expr by_right = ir::results_of({prim::solve, ir::Solver{}},
                                       {node[0].matrix_transposed(), node.cotangent()})[0];
  node.add(1, by_right);
  if (node.wants(0)) add(node, 0, -matmul(to_tensor(by_right), turned(result(node, 0))));
}

void solve_triangular(const Node& node) {
  const auto& [upper, unit_diagonal] = node.as<ir::Triangular>();
  const Tensor by_right = linalg::solve_triangular(turned(to_tensor(node[0])), cotangent(node, 0),
                                                   !upper, /*left=*/true, unit_diagonal);
  add(node, 1, by_right);
  if (!node.wants(0)) return;
  const Tensor all = -matmul(by_right, turned(result(node, 0)));
  add(node, 0, upper ? triu(all, unit_diagonal ? 1 : 0) : tril(all, unit_diagonal ? -1 : 0));
}

void cholesky(const Node& node) {
  const Tensor l = result(node, 0);
  const Tensor lower = tril(matmul(turned(l), cotangent(node, 0)));
  const Tensor symmetric = (lower + turned(tril(lower, -1))) * 0.5;
  const Tensor half = linalg::solve_triangular(turned(l), symmetric, /*upper=*/true);
  add(node, 0, linalg::solve_triangular(l, half, /*upper=*/false, /*left=*/false));
}

constexpr std::array kRules = {
    Rule{&prim::svd, svd},
    Rule{&prim::eigh, eigh},
    Rule{&prim::qr, qr},
    Rule{&prim::determinant, determinant},
    Rule{&prim::solve, solve},
    Rule{&prim::solve_triangular, solve_triangular},
    Rule{&prim::cholesky, cholesky},
};

}  // namespace

std::span<const Rule> linalg_rules() { return kRules; }

}  // namespace lt::autodiff
