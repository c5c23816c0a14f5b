#include <lt/ops/reduce.h>

#include <algorithm>

#include "ops/indexing.h"
#include "ops/special.h"

namespace lt {

using ops::apply;
using ops::Call;
using ops::Expr;
using ops::Op;

namespace {

/// The dimensions that a reduction removes from one tensor.
class Reduction {
 public:
  Reduction(const Tensor& x, const Dims& dims, Flag keepdim)
      : shape_(ops::View::of(x).layout.sizes), reduced_(ops::axes_of(dims, std::ssize(shape_))) {
    if (dims.empty()) reduced_.flip();
    for (std::size_t i = 0; i < shape_.size(); ++i) {
      if (reduced_[i]) count_ = count_ * shape_[i];
      if (keepdim || !reduced_[i]) result_.push_back(reduced_[i] ? 1 : shape_[i]);
    }
  }

  /// How many elements go into each result.
  const Dim& count() const { return count_; }
  const Shape& result() const { return result_; }

  /// Each run of neighbouring dimensions is one row, so that a row's elements are evenly spaced.
  Expr operator()(Op op, Expr x) const {
    for (auto end = std::ssize(shape_); end > 0;) {
      auto begin = end;
      while (begin > 0 && reduced_[begin - 1]) --begin;
      if (begin < end) x = with_row(x, begin, end).reduced(op);
      end = begin - 1;
    }
    return x.reshaped(result_);
  }

 private:
  /// With dimensions [begin, end) merged and moved last.
  static Expr with_row(const Expr& x, std::ptrdiff_t begin, std::ptrdiff_t end) {
    if (begin + 1 == x.rank()) return x;
    ir::Layout layout = ir::row_major(x.shape());
    layout.sizes.push_back(ir::product(std::span(x.shape()).subspan(begin, end - begin)));
    layout.strides.push_back(layout.strides[end - 1]);
    layout.sizes.erase(layout.sizes.begin() + begin, layout.sizes.begin() + end);
    layout.strides.erase(layout.strides.begin() + begin, layout.strides.begin() + end);
    return x.viewed(std::move(layout));
  }

  Shape shape_;
  std::vector<bool> reduced_;
  Shape result_;
  Dim count_ = 1;
};

Tensor total(Op op, const Tensor& x, const Dims& dims, Flag keepdim) {
  const Reduction reduce(x, dims, keepdim);
  const DType type = is_floating(x.dtype()) ? x.dtype() : i64;
  return reduce(op, Expr::of(x).to(ir::arithmetic_type(type))).tensor(type);
}

Tensor extremum(Op op, const Tensor& x, const Dims& dims, Flag keepdim) {
  const Reduction reduce(x, dims, keepdim);
  ops::require(
      {ops::Relation::at_most, 1, reduce.count(), "the reduced dimensions must not be empty"},
      [&] { return ops::describe(x); });
  return reduce(op, Expr::widened(x)).tensor(x.dtype());
}

Tensor truth(Op op, const Tensor& x, const Dims& dims, Flag keepdim) {
  const Reduction reduce(x, dims, keepdim);
  // An empty row gives the highest or the lowest integer, which the comparison reads rightly.
  const Expr found = reduce(op, Expr::of(x).to(boolean).to(i32));
  return (found.like(0) < found).tensor(x.dtype() == u8 ? u8 : boolean);
}

/// A variance as `scaled / (scale * scale)`, which may be out of range where its root is not.
struct Variance {
  Expr scaled, scale;
};

/// The power of two that brings the squares of differences up to `spread` into range, with room for
/// their sum.
Expr scale_for(const Expr& spread) {
  const bool wide = spread.dtype() == f64;
  const double limit = wide ? 0x1p400 : 0x1p40;
  const double factor = wide ? 0x1p640 : 0x1p88;
  return select(spread.like(limit) < spread, spread.like(1 / factor),
                select(spread < spread.like(1 / limit), spread.like(factor), spread.like(1)));
}

/// The corrected two-pass method: the deviations from a rounded mean add up to its error, which is
/// then taken out of their squares.
Variance variance(const Tensor& x, const Dims& dims, std::optional<Real> correction, Flag keepdim) {
  ops::require_real(x);
  const Reduction reduce(x, dims, /*keepdim=*/true);
  const Expr values = Expr::widened(x);
  const Expr lowest = reduce(Op::reduce_min, values);
  const Expr highest = reduce(Op::reduce_max, values);
  const Expr count = lowest.like(reduce.count());
  // Held within the data, the mean is exact if they are constant, and finite if the sum is not.
  const Expr mean =
      apply(Op::min, apply(Op::max, reduce(Op::reduce_sum, values) / count, lowest), highest);
  const Expr scale = select(lowest < highest, scale_for(highest - lowest), count.like(1));
  const Expr deviations = values * scale.broadcast(x.shape()) - (mean * scale).broadcast(x.shape());
  const Expr drift = reduce(Op::reduce_sum, deviations);
  const Expr squares = reduce(Op::reduce_sum, deviations * deviations) - drift * (drift / count);
  const Expr freedom =
      count - Expr::argument(correction.value_or(1).value(), count.dtype(), count.shape());
  const Expr zero = count.like(0);
  const Shape shape = Reduction(x, dims, keepdim).result();
  return {(apply(Op::max, zero, squares) / apply(Op::max, freedom, zero)).reshaped(shape),
          scale.reshaped(shape)};
}

Tensor running(const Tensor& x, Axis dim, bool multiply) {
  const DType type = is_floating(x.dtype()) ? x.dtype() : i64;
  const std::int64_t axis = ops::axis_of(dim, x.rank());
  const Expr elements = at_least_1d(Expr::of(x).to(ir::arithmetic_type(type)));
  const std::int64_t last = elements.rank() - 1;
  const Expr rows({.op = Op::scan, .option = multiply ? 1 : 0}, {elements.transposed(axis, last)});
  return rows.transposed(axis, last).reshaped(x.shape()).tensor(type);
}

Expr below_maximum(const Expr& rows) {
  return rows - rows.reduced(Op::reduce_max).broadcast(rows.shape());
}

}  // namespace

Tensor sum(const Input& x, const Dims& dims, Flag keepdim) {
  const Call call("sum", x);
  return total(Op::reduce_sum, x, dims, keepdim);
}

Tensor prod(const Input& x, std::optional<Axis> dim, Flag keepdim) {
  const Call call("prod", x);
  return total(Op::reduce_prod, x, dim ? Dims(*dim) : Dims(), keepdim);
}

Tensor mean(const Input& x, const Dims& dims, Flag keepdim) {
  const Call call("mean", x);
  ops::require_real(x);
  const Reduction reduce(x, dims, keepdim);
  const Expr sums = reduce(Op::reduce_sum, Expr::widened(x));
  return (sums / sums.like(reduce.count())).tensor(x.dtype());
}

Tensor amax(const Input& x, const Dims& dims, Flag keepdim) {
  const Call call("amax", x);
  return extremum(Op::reduce_max, x, dims, keepdim);
}

Tensor amin(const Input& x, const Dims& dims, Flag keepdim) {
  const Call call("amin", x);
  return extremum(Op::reduce_min, x, dims, keepdim);
}

Tensor any(const Input& x, const Dims& dims, Flag keepdim) {
  const Call call("any", x);
  return truth(Op::reduce_max, x, dims, keepdim);
}

Tensor all(const Input& x, const Dims& dims, Flag keepdim) {
  const Call call("all", x);
  return truth(Op::reduce_min, x, dims, keepdim);
}

Tensor count_nonzero(const Input& x, const Dims& dims) {
  const Call call("count_nonzero", x);
  return sum(x.to(boolean), dims);
}

Tensor logsumexp(const Input& x, const Dims& dims, Flag keepdim) {
  const Call call("logsumexp", x);
  const DType type = ops::as_real(x.dtype());
  const Expr values = Expr::of(x).to(ir::arithmetic_type(type));
  const Expr peak = Reduction(x, dims, /*keepdim=*/true)(Op::reduce_max, values);
  const Expr shift = select(apply(Op::abs, peak) == infinity_like(peak), peak.like(0), peak);
  const Expr sums = Reduction(x, dims, keepdim)(
      Op::reduce_sum, apply(Op::exp, values - shift.broadcast(x.shape())));
  return (apply(Op::log, sums) + shift.reshaped(sums.shape())).tensor(type);
}

Tensor var(const Input& x, const Dims& dims, std::optional<Real> correction, Flag keepdim) {
  const Call call("var", x);
  const auto [scaled, scale] = variance(x, dims, correction, keepdim);
  return (scaled / scale / scale).tensor(x.dtype());
}

Tensor std(const Input& x, const Dims& dims, std::optional<Real> correction, Flag keepdim) {
  const Call call("std", x);
  const auto [scaled, scale] = variance(x, dims, correction, keepdim);
  return (apply(Op::sqrt, scaled) / scale).tensor(x.dtype());
}

Tensor cumsum(const Input& x, Axis dim) {
  const Call call("cumsum", x);
  return running(x, dim, /*multiply=*/false);
}

Tensor cumprod(const Input& x, Axis dim) {
  const Call call("cumprod", x);
  return running(x, dim, /*multiply=*/true);
}

Tensor softmax(const Input& x, Axis dim) {
  const Call call("softmax", x);
  return ops::along(x, dim, [](const Expr& rows) {
    const Expr powers = apply(Op::exp, below_maximum(rows));
    const Expr sums = powers.reduced(Op::reduce_sum);
    return powers * (sums.like(1) / sums).broadcast(rows.shape());
  });
}

Tensor log_softmax(const Input& x, Axis dim) {
  const Call call("log_softmax", x);
  return ops::along(x, dim, [](const Expr& rows) {
    const Expr shifted = below_maximum(rows);
    const Expr sums = apply(Op::exp, shifted).reduced(Op::reduce_sum);
    return shifted - apply(Op::log, sums).broadcast(rows.shape());
  });
}

}  // namespace lt
