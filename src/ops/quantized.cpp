#include <lt/lt.h>

#include <lt/frontend.h>

#include "ir/primitives/quantized.h"
#include "ops/indexing/indexing.h"
#include "record/tape.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;

struct QuantizedState {
  static const QuantizedState& of(const Quantized& weight) {
    if (!weight.defined()) fail(ErrorKind::argument, "the quantised weight is undefined");
    return *weight.state_;
  }

  /// Lazy code computes the planes now, so that what they are made from can be freed.
  Quantized finished() && {
    if (!record::context().is_tracing()) eval(planes);
    Quantized weight;
    weight.state_ = std::make_shared<const QuantizedState>(std::move(*this));
    return weight;
  }

  std::vector<Expr> exprs() const {
    std::vector<Expr> all;
    std::ranges::transform(planes, std::back_inserter(all), expr_of);
    return all;
  }

  ir::QuantizedFormat format;
  std::vector<Tensor> planes{};  ///< See ir/primitives/quantized.h.
};

namespace {

constexpr std::int64_t kMostGroupsPerScale = 1 << 16;

std::int64_t parts_of(std::int64_t size, std::int64_t part) { return (size + part - 1) / part; }

ir::QuantizedFormat format_for(const Tensor& matrix, int bits, std::int64_t group) {
  if (matrix.rank() != 2)
    fail(ErrorKind::shape, "the weight must have two dimensions, but got " + describe(matrix));
  if (bits != 4 && bits != 5 && bits != 6 && bits != 8)
    fail(ErrorKind::value, "bits must be 4, 5, 6 or 8, but got " + std::to_string(bits));
  const std::int64_t columns = matrix.size(1);
  if (group < 1 || (group < columns && group != 16 && group % ir::kChunkColumns != 0))
    fail(ErrorKind::value, "the group must be 16, a multiple of 32 or a whole row, but got " +
                               std::to_string(group) + " for " + describe(matrix));
  if (group >= columns)
    group = std::max<std::int64_t>(parts_of(columns, ir::kChunkColumns), 1) * ir::kChunkColumns;
  return {matrix.size(0), columns, bits, group};
}

void require_short_real(const Tensor& x, std::string_view name) {
  if (arithmetic_type(x.dtype()) == f32) return;
  fail(ErrorKind::type, std::string(name) + " must be f32, f16 or bf16, but got " + describe(x));
}

QuantizedState state_from(const QuantizedParts& parts) {
  QuantizedState state{format_for(parts.codes, parts.bits, parts.group)};
  ir::QuantizedFormat& format = state.format;
  format.groups_per_scale = parts.groups_per_scale;
  format.has_zero_points = parts.zero_points.has_value();
  format.has_offsets = parts.offsets.has_value();
  format.has_factors = parts.scale_factors.has_value();
  if (parts.groups_per_scale < 1 || parts.groups_per_scale > kMostGroupsPerScale)
    fail(ErrorKind::value, "groups_per_scale must be from 1 to 65,536, but got " +
                               std::to_string(parts.groups_per_scale));
  if ((parts.groups_per_scale > 1 && !format.has_factors) ||
      parts.offset_factors.has_value() != (format.has_factors && format.has_offsets))
    fail(ErrorKind::argument,
         "groups that share a scale need scale_factors, and with offsets also offset_factors");
  const auto require = [&](std::string_view name, const Tensor& x, DType type, std::int64_t count) {
    const ir::TensorType wanted{type, {format.rows, count}};
    if (x.dtype() == type && x.sizes() == std::vector{format.rows, count}) return;
    fail(x.dtype() == type ? ErrorKind::shape : ErrorKind::type,
         std::string(name) + " must be " + to_string(wanted) + ", but got " + describe(x));
  };
  require("the codes", parts.codes, u8, format.columns);
  if (parts.bits < 8 && parts.codes.numel() > 0) {
    if (const int most = parts.codes.amax().item<int>(); most >> parts.bits != 0)
      fail(ErrorKind::value, "the codes must fit " + std::to_string(parts.bits) +
                                 " bits, but got " + std::to_string(most));
  }
  state.planes = {to_tensor(ir::pack_codes(expr_of(parts.codes), parts.bits))};
  const auto add = [&](std::string_view name, const std::optional<Tensor>& x, DType type,
                       std::int64_t count) {
    if (!x) return;
    require(name, *x, type, count);
    state.planes.push_back(to_tensor(ir::pack_numbers(expr_of(*x))));
  };
  const std::int64_t groups = parts_of(format.columns, format.group);
  const std::int64_t scales = parts_of(groups, format.groups_per_scale);
  require_short_real(parts.scales, "the scales");
  add("the scales", parts.scales, parts.scales.dtype(), scales);
  add("the zero points", parts.zero_points, u8, groups);
  add("the offsets", parts.offsets, parts.scales.dtype(), scales);
  add("the scale factors", parts.scale_factors, i8, groups);
  add("the offset factors", parts.offset_factors, i8, groups);
  return state;
}

}  // namespace

Quantized::Quantized(const QuantizedParts& parts, Location where) {
  const frontend::OutsideTrace lazy;
  const OpScope scope("Quantized", {parts.codes}, where);
  *this = state_from(parts).finished();
}

std::int64_t Quantized::rows(Location where) const {
  const OpScope scope("Quantized::rows", where);
  return QuantizedState::of(*this).format.rows;
}

std::int64_t Quantized::columns(Location where) const {
  const OpScope scope("Quantized::columns", where);
  return QuantizedState::of(*this).format.columns;
}

std::int64_t Quantized::bytes(Location where) const {
  const OpScope scope("Quantized::bytes", where);
  std::int64_t total = 0;
  for (const Tensor& plane : QuantizedState::of(*this).planes)
    total += plane.numel() * static_cast<std::int64_t>(size_of(plane.dtype()));
  return total;
}

QuantizedParts Quantized::parts(Location where) const {
  const OpScope scope("Quantized::parts", state_ ? state_->planes : std::vector<Tensor>(), where);
  const auto& [format, planes] = QuantizedState::of(*this);
  const auto numbers = [&](int place) -> std::optional<Tensor> {
    if (place < 0) return std::nullopt;
    return to_tensor(ir::unpack_numbers(expr_of(planes[place]), format.rows));
  };
  const ir::QuantizedFormat::Places places = format.places();
  return {.codes = to_tensor(ir::unpack_codes(expr_of(planes[0]), format)),
          .bits = static_cast<int>(format.bits),
          .group = format.group,
          .scales = numbers(1).value_or(Tensor()),
          .zero_points = numbers(places.zero_points),
          .offsets = numbers(places.offsets),
          .groups_per_scale = format.groups_per_scale,
          .scale_factors = numbers(places.scale_factors),
          .offset_factors = numbers(places.offset_factors)};
}

Quantized Quantized::to(const Device& device, Location where) const {
  const OpScope scope("Quantized::to", where);
  QuantizedState moved = QuantizedState::of(*this);
  for (Tensor& plane : moved.planes) plane = plane.to(device, where);
  return std::move(moved).finished();
}

Quantized quantize(const Input& weight, const QuantizeOptions& options) {
  const OpScope scope("quantize", weight);
  ops::require_real(weight);
  record::require_unfollowed(*ops::View::of(weight).cell->value, "quantize");
  QuantizedState state{format_for(weight, options.bits, options.group)};
  state.format.has_zero_points = options.zero_points;
  const Expr matrix = expr_of(weight).to(f32).reshaped({state.format.rows, state.format.columns});
  for (const Expr& plane : ir::quantized(matrix, state.format))
    state.planes.push_back(to_tensor(plane));
  return std::move(state).finished();
}

Tensor dequantize(const Quantized& weight, Location where) {
  const OpScope scope("dequantize", where);
  const QuantizedState& state = QuantizedState::of(weight);
  return to_tensor(ir::dequantized(state.exprs(), state.format));
}

Tensor embedding(const Quantized& weight, const Input& indices) {
  const OpScope scope("embedding", indices);
  const QuantizedState& state = QuantizedState::of(weight);
  const Expr positions = ops::indices_of(indices);
  Shape shape = positions.shape();
  shape.emplace_back(state.format.columns);
  return to_tensor(
      ir::dequantized_rows(state.exprs(), state.format, flat(positions)).reshaped(shape));
}

Tensor linear(const Input& x, const Quantized& weight, const std::optional<Tensor>& bias) {
  const OpScope scope("linear", x);
  const QuantizedState& state = QuantizedState::of(weight);
  const ir::QuantizedFormat& format = state.format;
  require_short_real(x, "the input");
  const auto got = [&] {
    return describe(x) + " and a quantised " + to_string(Shape{format.rows, format.columns});
  };
  if (x.rank() == 0) fail(ErrorKind::shape, "the input must have a dimension, but got " + got());
  ops::require({ops::Relation::equal, x.dim(-1), format.columns, "the inner sizes must match"},
               got);
  Shape shape = x.shape();
  shape.pop_back();
  std::vector<Expr> operands = state.exprs();
  operands.insert(operands.begin(), ops::widened(x).reshaped({ir::product(shape), format.columns}));
  shape.emplace_back(format.rows);
  const Expr result = Expr({prim::quantized_matmul, format}, operands).reshaped(shape);
  if (!bias) return to_tensor(result, x.dtype());
  ops::require_same_type(x, *bias);
  ops::require_broadcasts(bias->shape(), shape);
  return to_tensor(result + ops::widened(*bias).broadcast(shape), x.dtype());
}

}  // namespace lt
