// Reductions, running totals and losses.

#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

/// `Formula` keeps the dimensions, of which there is at least one.
template <Tensor (*Formula)(const Tensor&, const Dims&)>
Values reduce(const Call& call) {
  const Tensor x = call[0];
  Integers axes = call.integers("axes", 1);
  if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axes_from(0, x.rank());
  for (std::int64_t& axis : axes) axis = axis_in(axis, x.rank());
  const Tensor kept = axes.empty() ? Formula(widened(x).unsqueeze(-1), -1).select(-1, 0)
                                   : Formula(widened(x), axes);
  return (call.flag("keepdims", true) || axes.empty() ? kept : kept.squeeze(axes)).to(x.dtype());
}

Dim count_in(const Tensor& x, const Dims& axes) {
  Dim count = 1;
  for (const Axis axis : axes) count = count * x.dim(axis);
  return count;
}

Tensor sum_of(const Tensor& x, const Dims& axes) { return sum(x, axes, /*keepdim=*/true); }
Tensor l1_of(const Tensor& x, const Dims& axes) { return sum_of(abs(x), axes); }
Tensor squares_of(const Tensor& x, const Dims& axes) { return sum_of(square(x), axes); }
Tensor l2_of(const Tensor& x, const Dims& axes) {
  return sqrt(squares_of(is_floating(x.dtype()) ? x : x.to(f64), axes));
}
Tensor log_sum_of(const Tensor& x, const Dims& axes) { return log(sum_of(x, axes)); }
Tensor logsumexp_of(const Tensor& x, const Dims& axes) {
  return logsumexp(x, axes, /*keepdim=*/true);
}

Tensor mean_of(const Tensor& x, const Dims& axes) {
  return is_floating(x.dtype()) ? mean(x, axes, /*keepdim=*/true)
                                : div(sum_of(x, axes), count_in(x, axes), Rounding::trunc);
}

Tensor product_of(const Tensor& x, const Dims& axes) {
  Tensor result = x;
  for (const Axis axis : axes) result = prod(result, axis, /*keepdim=*/true);
  return result;
}

/// Unlike PyTorch, ONNX gives the extreme of no elements a value. An axis that may be empty gets
/// that value as its one entry when it is.
Tensor with_an_entry(Tensor x, const Dims& axes, const Scalar& value) {
  for (const Axis axis : axes) {
    if (x.dim(axis).min() > 0) continue;
    Shape after = std::vector<Dim>(x.rank());
    after[axis_in(axis.index(), x.rank())] = max(x.dim(axis), 1) - x.dim(axis);
    x = padded(x, std::vector<Dim>(x.rank()), after, value);
  }
  return x;
}

Tensor max_of(const Tensor& x, const Dims& axes) {
  return amax(with_an_entry(x, axes, lowest_of(x.dtype())), axes, /*keepdim=*/true);
}

Tensor min_of(const Tensor& x, const Dims& axes) {
  const Scalar highest = is_floating(x.dtype())
                             ? Scalar(kInfinity)
                             : Scalar(INT64_MAX >> (63 - detail::traits_of(x.dtype()).digits));
  return amin(with_an_entry(x, axes, highest), axes, /*keepdim=*/true);
}

template <Tensor (*Find)(const Input&, std::optional<Axis>, Flag)>
Values position_of(const Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  const bool keeps = call.flag("keepdims", true);
  if (!call.flag("select_last_index")) return Find(call[0], axis, keeps);
  return (call[0].dim(axis) - 1) - Find(flip(call[0], axis), axis, keeps);
}

template <Tensor (*Running)(const Input&, Axis), int Neutral>
Values running(const Call& call) {
  const Integers given = call.integers(1);
  require_length(given.size(), 1, "the axis");
  const auto in_order = [&](const Tensor& rows) {
    return call.flag("reverse") ? flip(rows, -1) : rows;
  };
  Tensor rows = in_order(call[0].transpose(given[0], -1));
  if (call.flag("exclusive")) rows = padded(rows, {1}, {0}, Neutral).narrow(-1, 0, rows.dim(-1));
  return in_order(Running(rows, -1)).transpose(given[0], -1).to(call[0].dtype());
}

Values running_logsumexp(const Call& call) {
  return logcumsumexp(call[0], call.integer("axis", 0));
}

/// Before operator set 13, all dimensions from the axis on make one row.
template <Tensor (*Formula)(const Input&, Axis)>
Values on_rows(const Call& call) {
  const Tensor x = call[0];
  if (call.version() >= 13) return Formula(x, call.integer("axis", -1));
  return Formula(x.flatten(axis_in(call.integer("axis", 1), x.rank())), -1).reshape(x.shape());
}

Tensor hardmax(const Input& x, Axis axis) {
  return (argmax(x, axis, /*keepdim=*/true) == along(arange(x.dim(axis)), axis.index(), x.rank()))
      .to(x.dtype());
}

Tensor loss_for(const Tensor& logarithms, const Call& call) {
  const std::string how = call.text("reduction", "mean");
  const Reduction total = how == "sum" ? Reduction::sum : Reduction::mean;
  return nll_loss(logarithms, call[1], call.optional(2), call.integer("ignore_index", INT64_MAX),
                  how == "none" ? Reduction::none : total)
      .to(call[0].dtype());
}

Values likelihood_loss(const Call& call) { return loss_for(call[0], call); }

Values cross_entropy_loss(const Call& call) {
  const Tensor logarithms = log_softmax(widened(call[0]), 1);
  return {loss_for(logarithms, call), logarithms.to(call[0].dtype())};
}

constexpr std::string_view kReduce = "axes keepdims noop_with_empty_axes";
constexpr std::string_view kPosition = "axis keepdims select_last_index";
constexpr std::string_view kLoss = "ignore_index reduction=none|sum|mean";

constexpr std::array kOperators = {
    Operator{"ReduceL1", reduce<l1_of>, kReduce},
    Operator{"ReduceL2", reduce<l2_of>, kReduce},
    Operator{"ReduceLogSum", reduce<log_sum_of>, kReduce},
    Operator{"ReduceLogSumExp", reduce<logsumexp_of>, kReduce},
    Operator{"ReduceMax", reduce<max_of>, kReduce},
    Operator{"ReduceMean", reduce<mean_of>, kReduce},
    Operator{"ReduceMin", reduce<min_of>, kReduce},
    Operator{"ReduceProd", reduce<product_of>, kReduce},
    Operator{"ReduceSum", reduce<sum_of>, kReduce},
    Operator{"ReduceSumSquare", reduce<squares_of>, kReduce},
    Operator{"ArgMax", position_of<argmax>, kPosition},
    Operator{"ArgMin", position_of<argmin>, kPosition},
    Operator{"CumSum", running<cumsum, 0>, "exclusive reverse"},
    Operator{"CumProd", running<cumprod, 1>, "exclusive reverse"},
    Operator{"LogCumSumExp", running_logsumexp, "axis"},
    Operator{"Softmax", on_rows<softmax>, "axis"},
    Operator{"LogSoftmax", on_rows<log_softmax>, "axis"},
    Operator{"Hardmax", on_rows<hardmax>, "axis"},
    Operator{"NegativeLogLikelihoodLoss", likelihood_loss, kLoss},
    Operator{"SoftmaxCrossEntropyLoss", cross_entropy_loss, kLoss},
};

}  // namespace

std::span<const Operator> reduction_operators() { return kOperators; }

}  // namespace lt::onnx
