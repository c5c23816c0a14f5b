// Products and distances of vectors and matrices.

#include <lt/ops/elementwise.h>
#include <lt/ops/linalg.h>
#include <lt/ops/move.h>
#include <lt/ops/nn.h>

#include <cmath>

#include "ir/primitives/integer_products.h"
#include "ir/primitives/products.h"
#include "ops/arguments.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::OpScope;
using ops::to_tensor;
using ops::widened;

namespace {

/// [batch..., m, k] by [batch..., k, n].
Expr batched(const Expr& a, const Expr& b) {
  if (is_floating(a.dtype())) return apply(prim::matmul, a, b);
  if (size_of(a.dtype()) == 1) return apply(prim::byte_matmul, a, b);
  // Integers give one result either way. With so few rows or columns, the kernel's tiles are mostly
  // empty.
  const bool is_thin = a.shape()[a.rank() - 2].max() < 4 || b.shape().back().max() < 4;
  return is_thin ? matmul_by_reduction(a, b) : apply(prim::integer_matmul, a, b);
}

Shape joined(Shape batch, const Dim& rows, const Dim& columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

/// PyTorch's `matmul` of `x` and `y`, which are `first` and `second` as they take part.
Expr product(const Tensor& first, const Tensor& second, const Expr& x, const Expr& y) {
  const auto got = [&] { return describe(first) + " and " + describe(second); };
  if (x.rank() == 0 || y.rank() == 0)
    ops::fail(ErrorKind::shape, "both tensors must have a dimension, but got " + got());
  const Dim& k = x.shape().back();
  const Dim n = y.rank() == 1 ? 1 : y.shape().back();
  ops::require({ops::Relation::equal, k, y.shape()[std::max<std::int64_t>(y.rank() - 2, 0)],
                "the inner sizes must match"},
               got);

  Shape shape = std::vector<Dim>(x.shape().begin(), x.shape().end() - 1);
  if (y.rank() <= 2) {
    // One tall product uses each part of `y` for longer than many short ones.
    const Expr rows = x.reshaped({ir::product(shape), k});
    if (y.rank() == 2) shape.push_back(n);
    return batched(rows, y.reshaped({k, n})).reshaped(shape);
  }
  const Dim m = x.rank() == 1 ? 1 : shape.back();
  if (x.rank() > 1) shape.pop_back();
  const Shape y_batch = std::vector<Dim>(y.shape().begin(), y.shape().end() - 2);
  const Shape batch = ops::broadcast_shape(shape, y_batch);
  const Expr result = batched(x.reshaped(joined(shape, m, k)).broadcast(joined(batch, m, k)),
                              y.reshaped(joined(y_batch, k, n)).broadcast(joined(batch, k, n)));
  shape = joined(batch, m, n);
  if (x.rank() == 1) shape.erase(shape.end() - 2);
  return result.reshaped(shape);
}

/// The same for tensors of one type, not yet rounded.
Expr product(const Tensor& first, const Tensor& second, const Expr& y) {
  ops::require_same_type(first, second);
  ops::reject_boolean(first.dtype());
  return product(first, second, widened(first), y);
}

void require_rank(const Tensor& x, const Tensor& y, std::int64_t rank) {
  if (x.rank() == rank && y.rank() == rank) return;
  ops::fail(ErrorKind::shape, "both tensors must have rank " + std::to_string(rank) + ", but got " +
                                  describe(x) + " and " + describe(y));
}

void require_one_size(const Tensor& x, const Tensor& y, Axis dim, std::string_view expectation) {
  ops::require({ops::Relation::equal, x.dim(dim), y.dim(dim), expectation},
               [&] { return describe(x) + " and " + describe(y); });
}

}  // namespace

Tensor matmul(const Input& x, const Tensor& y) {
  const OpScope scope("matmul", x);
  return to_tensor(product(x, y, widened(y)), x.dtype());
}

Tensor int_mm(const Input& x, const Tensor& y) {
  const OpScope scope("int_mm", x);
  for (const DType type : {x.dtype(), y.dtype()}) {
    if (type != i8 && type != u8)
      ops::fail(ErrorKind::type,
                "both tensors must be i8 or u8, but got " + describe(x) + " and " + describe(y));
  }
  return to_tensor(product(x, y, ops::expr_of(x), ops::expr_of(y)));
}

Tensor linear(const Input& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  const OpScope scope("linear", x);
  const Expr w = widened(weight);
  if (w.rank() > 2)
    ops::fail(ErrorKind::shape,
              "the weight must have one or two dimensions, but got " + describe(weight));
  const Expr result = product(x, weight, w.rank() == 2 ? w.transposed(0, 1) : w);
  if (!bias) return to_tensor(result, x.dtype());
  ops::require_same_type(x, *bias);
  ops::require_broadcasts(bias->shape(), result.shape());
  return to_tensor(result + widened(*bias).broadcast(result.shape()), x.dtype());
}

Tensor outer(const Input& x, const Tensor& y) {
  const OpScope scope("outer", x);
  if (x.rank() != 1 || y.rank() != 1)
    ops::fail(ErrorKind::shape, "both tensors must have one dimension, but got " + describe(x) +
                                    " and " + describe(y));
  return x.unsqueeze(1) * y;
}

Tensor bmm(const Input& x, const Tensor& y) {
  const OpScope scope("bmm", x);
  require_rank(x, y, 3);
  require_one_size(x, y, 0, "the batches must match");
  return matmul(x, y.reshape({x.dim(0), y.dim(1), y.dim(2)}));
}

Tensor dot(const Input& x, const Tensor& y) {
  const OpScope scope("dot", x);
  require_rank(x, y, 1);
  ops::require_same_type(x, y);
  ops::reject_boolean(x.dtype());
  require_one_size(x, y, 0, "the inner sizes must match");
  // Unlike a matmul, a reduction may choose its order of summation, and so fill its vectors.
  const Expr terms = widened(x) * widened(y).reshaped(x.shape());
  return to_tensor(terms.reduced(prim::reduce_sum).reshaped({}), x.dtype());
}

Tensor cross(const Input& x, const Tensor& y, Axis dim) {
  const OpScope scope("cross", x);
  require_rank(x, y, x.rank());
  ops::require_same_type(x, y);
  ops::reject_boolean(x.dtype());
  for (const Tensor* vectors : std::initializer_list<const Tensor*>{&x, &y})
    ops::require({ops::Relation::equal, vectors->dim(dim), 3, "the dimension's size must be 3"},
                 [&] { return describe(*vectors); });
  const auto turned = [&](const Tensor& v, int by) { return roll(to_tensor(widened(v)), by, dim); };
  return (turned(x, 2) * turned(y, 1) - turned(x, 1) * turned(y, 2)).to(x.dtype());
}

Tensor cdist(const Input& x, const Tensor& y, Real p) {
  const OpScope scope("cdist", x);
  ops::require_real(x);
  ops::require_same_type(x, y);
  if (x.rank() < 2 || y.rank() < 2)
    ops::fail(ErrorKind::shape, "both tensors must have two dimensions or more, but got " +
                                    describe(x) + " and " + describe(y));
  if (p.value() < 0) ops::fail(ErrorKind::value, "p must not be negative");
  require_one_size(x, y, -1, "the rows must have one length");
  const Tensor differences =
      to_tensor(widened(x)).unsqueeze(-2) - to_tensor(widened(y)).unsqueeze(-3);
  // No elements have no largest, and the distance between them is 0 in any norm.
  return linalg::vector_norm(
             std::isinf(p.value()) && x.dim(-1).min() == 0 ? pad(differences, {0, 1}) : differences,
             p, -1)
      .to(x.dtype());
}

Tensor cosine_similarity(const Input& x, const Tensor& y, Axis dim, Real eps) {
  const OpScope scope("cosine_similarity", x);
  const DType type = ops::promote(x.dtype(), y.dtype());
  const Shape shape = ops::broadcast_shape(x.shape(), y.shape());
  const auto unit = [&](const Tensor& v) {
    return normalize(v.to(arithmetic_type(type)).expand(shape), 2, dim, eps);
  };
  return (unit(x) * unit(y)).sum(dim).to(type);
}

}  // namespace lt
