#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

Dims all_but_channels(const Tensor& x) {
  Integers axes = axes_from(1, x.rank());
  axes[0] = 0;
  return axes;
}

Values batch_normalized(const Call& call) {
  const Tensor x = widened(call[0].rank() == 1 ? call[0].unsqueeze(1) : call[0]);
  require_rank(x, 2, max_rank);
  const auto parameter = [&](std::size_t i) { return call[i].to(x.dtype()); };
  const auto normalized = [&](const Tensor& centre, const Tensor& variance) {
    return batch_norm(x, centre, variance, parameter(1), parameter(2), call.real("epsilon", 1e-5))
        .reshape(call[0].shape())
        .to(call[0].dtype());
  };
  if (!call.flag("training_mode")) return normalized(parameter(3), parameter(4));
  const Tensor centre = mean(x, all_but_channels(x));
  const Tensor variance = var(x, all_but_channels(x), 0);
  const auto updated = [&](std::size_t i, const Tensor& now) {
    return lerp(now, parameter(i), call.real("momentum", 0.9)).to(call[i].dtype());
  };
  return {normalized(centre, variance), updated(3, centre), updated(4, variance)};
}

Values instance_normalized(const Call& call) {
  return instance_norm(call[0], call[1], call[2], call.real("epsilon", 1e-5));
}

Values group_normalized(const Call& call) {
  const Dim groups = call.integer("num_groups");
  // Before operator set 21, the parameters are those of the groups.
  const auto per_channel = [&](std::size_t i) {
    return call.version() < 21 ? repeat_interleave(call[i], call[0].dim(1) / groups) : call[i];
  };
  return group_norm(call[0], groups, per_channel(1), per_channel(2), call.real("epsilon", 1e-5));
}

/// The dimensions from the axis on, which layer norm and its kin take as one row.
struct Rows {
  explicit Rows(const Call& call)
      : x(widened(call[0])),
        axis(axis_in(call.integer("axis", -1), x.rank())),
        shape(part_of(x.shape(), axis, x.rank())),
        eps(call.real("epsilon", 1e-5)) {}

  Tensor mean_of(const Tensor& values) const {
    return mean(values, axes_from(axis, x.rank()), /*keepdim=*/true);
  }

  Tensor x;
  std::int64_t axis;
  Shape shape;
  double eps;
};

Values layer_normalized(const Call& call) {
  const Rows rows(call);
  const Tensor scaled = layer_norm(rows.x, rows.shape, {}, {}, rows.eps) * call[1];
  const Tensor y = (call.has(2) ? scaled + call[2] : scaled).to(call[0].dtype());
  if (!call.wants(1) && !call.wants(2)) return y;
  const Tensor centre = rows.mean_of(rows.x);
  const DType dtype = call.dtype("stash_type", f32);
  return {y, centre.to(dtype), rsqrt(rows.mean_of(square(rows.x - centre)) + rows.eps).to(dtype)};
}

Values rms_normalized(const Call& call) {
  const Rows rows(call);
  return (rms_norm(rows.x, rows.shape, {}, rows.eps) * call[1]).to(call[1].dtype());
}

Values norm_divided(const Call& call) {
  const Tensor x = widened(call[0]);
  const Tensor norm =
      linalg::vector_norm(x, call.integer("p", 2), call.integer("axis", -1), /*keepdim=*/true);
  return where(norm == 0, 0, x / norm).to(call[0].dtype());
}

Values standardized(const Call& call) {
  const Tensor x = widened(call[0]);
  const Dims axes = call.attribute("axes") != nullptr ? call.integers("axes") : Integers{0, 2, 3};
  return ((x - mean(x, axes, /*keepdim=*/true)) /
          (lt::std(x, axes, 0, /*keepdim=*/true) + call.real("epsilon", 1e-9)))
      .to(call[0].dtype());
}

Values response_normalized(const Call& call) {
  const Tensor x = widened(call[0]);
  const Dim size = call.integer("size");
  const Tensor sums = padded(square(x).transpose(1, -1), {(size - 1) / 2}, {size / 2})
                          .unfold(-1, size, 1)
                          .sum(-1)
                          .transpose(1, -1);
  return (x / pow(sums * call.real("alpha", 1e-4) / size + call.real("bias", 1),
                  call.real("beta", 0.75)))
      .to(call[0].dtype());
}

constexpr std::array kOperators = {
    Operator{"BatchNormalization", batch_normalized,
             "epsilon momentum training_mode is_test=1 spatial=1"},
    Operator{"GroupNormalization", group_normalized, "epsilon num_groups stash_type"},
    Operator{"InstanceNormalization", instance_normalized, "epsilon"},
    Operator{"LRN", response_normalized, "alpha beta bias size"},
    Operator{"LayerNormalization", layer_normalized, "axis epsilon stash_type"},
    Operator{"LpNormalization", norm_divided, "axis p"},
    Operator{"MeanVarianceNormalization", standardized, "axes epsilon"},
    Operator{"RMSNormalization", rms_normalized, "axis epsilon stash_type"},
    Operator{"SimplifiedLayerNormalization", rms_normalized, "axis epsilon stash_type"},
};

}  // namespace

std::span<const Operator> normalization_operators() { return kOperators; }

}  // namespace lt::onnx
