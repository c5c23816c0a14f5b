#include <lt/ops/elementwise.h>
#include <lt/ops/reduce.h>

#include <algorithm>

#include "ir/primitives/nn/normalization.h"
#include "ir/primitives/selection.h"
#include "ops/indexing/indexing.h"

namespace lt {

using ops::Expr;
using ops::expr_of;
using ops::Op;
using ops::OpScope;
using ops::to_tensor;
using ops::widened;

namespace {

/// The dimensions that a reduction removes from one tensor.
class Reduction {
 public:
  Reduction(const Tensor& x, const Dims& dims, Flag keepdim)
      : axes_(ops::reduced_axes(dims, x.rank())) {
    const Shape& shape = ops::View::of(x).layout.sizes;
    auto next = axes_.begin();
    for (std::int64_t i = 0; i < std::ssize(shape); ++i) {
      const bool is_reduced = next != axes_.end() && next->value() == i;
      if (is_reduced) count_ = count_ * shape[(next++)->value()];
      if (keepdim || !is_reduced) result_.push_back(is_reduced ? 1 : shape[i]);
    }
  }

  const std::vector<Dim>& axes() const { return axes_; }
  /// How many elements go into each result.
  const Dim& count() const { return count_; }
  const Shape& result() const { return result_; }

  Expr operator()(Op op, const Expr& x) const { return reduced(op, x, axes_).reshaped(result_); }

 private:
  std::vector<Dim> axes_;
  Shape result_;
  Dim count_ = 1;
};

Tensor total(Op op, const Tensor& x, const Dims& dims, Flag keepdim) {
  const Reduction reduce(x, dims, keepdim);
  const DType type = is_floating(x.dtype()) ? x.dtype() : i64;
  return to_tensor(reduce(op, expr_of(x).to(arithmetic_type(type))), type);
}

Tensor extremum(Op op, const Tensor& x, const Dims& dims, Flag keepdim) {
  const Reduction reduce(x, dims, keepdim);
  ops::require(
      {ops::Relation::at_most, 1, reduce.count(), "the reduced dimensions must not be empty"},
      [&] { return ops::describe(x); });
  return to_tensor(reduce(op, widened(x)), x.dtype());
}

Tensor truth(Op op, const Tensor& x, const Dims& dims, Flag keepdim) {
  const Reduction reduce(x, dims, keepdim);
  // An empty row gives the highest or the lowest integer, which the comparison reads rightly.
  const Expr found = reduce(op, expr_of(x).to(boolean).to(i32));
  return to_tensor(found.like(0) < found, x.dtype() == u8 ? u8 : boolean);
}

Tensor spread_of(Op composite, const Tensor& x, const Dims& dims, std::optional<Real> correction,
                 Flag keepdim) {
  ops::require_real(x);
  const Reduction reduce(x, dims, keepdim);
  const Expr values = widened(x);
  const ir::Variance settings{reduce.axes(), ops::attribute_for(values, correction.value_or(1))};
  return to_tensor(Expr({composite, settings}, {values}).reshaped(reduce.result()), x.dtype());
}

Tensor running(const Tensor& x, Axis dim, bool multiply) {
  const DType type = is_floating(x.dtype()) ? x.dtype() : i64;
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  const Expr elements = ops::at_least_1d(expr_of(x).to(arithmetic_type(type)));
  const std::int64_t last = elements.rank() - 1;
  const Expr rows({prim::cumulative, ir::Cumulative{multiply}}, {elements.transposed(axis, last)});
  return to_tensor(rows.transposed(axis, last).reshaped(x.shape()), type);
}

}  // namespace

Tensor sum(const Input& x, const Dims& dims, Flag keepdim) {
  const OpScope scope("sum", x);
  return total(prim::reduce_sum, x, dims, keepdim);
}

Tensor prod(const Input& x, std::optional<Axis> dim, Flag keepdim) {
  const OpScope scope("prod", x);
  return total(prim::reduce_prod, x, dim ? Dims(*dim) : Dims(), keepdim);
}

Tensor mean(const Input& x, const Dims& dims, Flag keepdim) {
  const OpScope scope("mean", x);
  ops::require_real(x);
  const Reduction reduce(x, dims, keepdim);
  const Expr sums = reduce(prim::reduce_sum, widened(x));
  return to_tensor(sums / sums.like(reduce.count()), x.dtype());
}

Tensor amax(const Input& x, const Dims& dims, Flag keepdim) {
  const OpScope scope("amax", x);
  return extremum(prim::reduce_max, x, dims, keepdim);
}

Tensor amin(const Input& x, const Dims& dims, Flag keepdim) {
  const OpScope scope("amin", x);
  return extremum(prim::reduce_min, x, dims, keepdim);
}

Tensor any(const Input& x, const Dims& dims, Flag keepdim) {
  const OpScope scope("any", x);
  return truth(prim::reduce_max, x, dims, keepdim);
}

Tensor all(const Input& x, const Dims& dims, Flag keepdim) {
  const OpScope scope("all", x);
  return truth(prim::reduce_min, x, dims, keepdim);
}

Tensor count_nonzero(const Input& x, const Dims& dims) {
  const OpScope scope("count_nonzero", x);
  return sum(x.to(boolean), dims);
}

Tensor logsumexp(const Input& x, const Dims& dims, Flag keepdim) {
  const OpScope scope("logsumexp", x);
  const DType type = ops::as_real(x.dtype());
  const Expr values = expr_of(x).to(arithmetic_type(type));
  const Reduction reduce(x, dims, keepdim);
  return to_tensor(
      Expr({prim::logsumexp, ir::Reduction{reduce.axes()}}, {values}).reshaped(reduce.result()),
      type);
}

Tensor var(const Input& x, const Dims& dims, std::optional<Real> correction, Flag keepdim) {
  const OpScope scope("var", x);
  return spread_of(prim::variance, x, dims, correction, keepdim);
}

Tensor std(const Input& x, const Dims& dims, std::optional<Real> correction, Flag keepdim) {
  const OpScope scope("std", x);
  return spread_of(prim::standard_deviation, x, dims, correction, keepdim);
}

Tensor cumsum(const Input& x, Axis dim) {
  const OpScope scope("cumsum", x);
  return running(x, dim, /*multiply=*/false);
}

Tensor cumprod(const Input& x, Axis dim) {
  const OpScope scope("cumprod", x);
  return running(x, dim, /*multiply=*/true);
}

Tensor softmax(const Input& x, Axis dim) {
  const OpScope scope("softmax", x);
  return ops::along(x, dim, [](const Expr& rows) { return apply(prim::softmax, rows); });
}

Tensor log_softmax(const Input& x, Axis dim) {
  const OpScope scope("log_softmax", x);
  return ops::along(x, dim, [](const Expr& rows) { return apply(prim::log_softmax, rows); });
}

Tensor logcumsumexp(const Input& x, Axis dim) {
  const OpScope scope("logcumsumexp", x);
  return ops::along(x, dim, [](const Expr& rows) { return apply(prim::running_logsumexp, rows); });
}

Tensor trace(const Input& x) {
  const OpScope scope("trace", x);
  if (x.rank() != 2)
    ops::fail(ErrorKind::shape, "the tensor must be a matrix, but got " + ops::describe(x));
  return sum(x.diagonal());
}

Tensor diff(const Input& x, const Dim& n, Axis dim) {
  const OpScope scope("diff", x);
  const Dim& size = x.shape()[ops::existing_axis(dim, x)];
  if (n.value() < 0)
    ops::fail(ErrorKind::value, "the order must not be negative, but got " + to_string(n));
  Tensor result = x.clone();
  for (std::int64_t order = 1; order <= std::min(n.value(), size.max()); ++order) {
    const Dim length = max(size - order, 0);
    const Tensor earlier = result.narrow(dim, 0, length);
    const Tensor later = result.narrow(dim, result.dim(dim) - length, length);
    result = x.dtype() == boolean ? later ^ earlier : later - earlier;
  }
  return result;
}

}  // namespace lt
