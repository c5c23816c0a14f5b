#include "onnx/operators/quantized_tensor.h"

#include "onnx/operators/common.h"

namespace lt::onnx {

QuantizedTensor::QuantizedTensor(const Tensor& codes, const Tensor& scale,
                                 const std::optional<Tensor>& zero, std::int64_t axis,
                                 std::int64_t block)
    : codes(codes), scale(laid_over(scale, codes, axis)), dtype(scale.dtype()) {
  if (zero) this->zero = laid_over(*zero, codes, axis);
  if (zero && fixed_count(zero->shape()) != 1 && fixed_count(scale.shape()) != 1) {
    for (std::int64_t i = 0; i < codes.rank(); ++i)
      frontend::require_equal(this->zero->dim(i), this->scale.dim(i),
                              "the zero points must have the sizes of the scales");
  }
  if (block < 0)
    fail(ErrorKind::value, "the block size must not be negative, but got " + std::to_string(block));
  if (block == 0 || fixed_count(scale.shape()) == 1) return;
  this->axis = axis_in(axis, codes.rank());
  this->block = block;
  require_block_count(this->scale, codes, axis, block);
}

void require_block_count(const Tensor& parameter, const Tensor& x, std::int64_t axis,
                         std::int64_t block) {
  frontend::require_equal(parameter.dim(axis), (x.dim(axis) + (block - 1)) / block,
                          "there must be a scale for each block");
}

void QuantizedTensor::set_sources(const Call& call, std::initializer_list<std::size_t> inputs) {
  is_constant = std::ranges::all_of(
      inputs, [&](std::size_t i) { return !call.has(i) || call.value(i).is_constant; });
  const auto is_initializer = [&](std::size_t i) {
    return !call.has(i) || call.model().constants[call.node().inputs[i]].exists();
  };
  if (is_constant && std::ranges::all_of(inputs, is_initializer)) node_ = &call.node();
}

Tensor QuantizedTensor::for_each_code(const Tensor& parameter) const {
  if (block == 0 || surely_equal(parameter.dim(axis), 1)) return parameter.expand(codes.shape());
  return repeat_interleave(parameter, block, axis)
      .narrow(axis, 0, codes.dim(axis))
      .expand(codes.shape());
}

Tensor QuantizedTensor::centred() const {
  if (!zero) return codes.to(i32);
  const DType type = is_floating(zero->dtype()) ? f32 : i32;
  return codes.to(type) - for_each_code(*zero).to(type);
}

Tensor QuantizedTensor::dequantized() const {
  return (centred().to(f32) * for_each_code(scale).to(f32)).to(dtype);
}

Tensor QuantizedTensor::gathered(std::int64_t along, const Tensor& indices,
                                 const Model& model) const {
  const Tensor places = from_start(indices.to(i64), codes.dim(along));
  if (const std::optional<Quantized> table = along == 0 ? packed(model) : std::nullopt)
    return embedding(*table, places).to(dtype);
  const Tensor list = places.flatten();
  const bool crosses_blocks = block > 0 && along == axis;
  const auto picked = [&](const Tensor& parameter) {
    if (surely_equal(parameter.dim(along), 1)) return parameter;
    return index_select(parameter, along,
                        crosses_blocks ? div(list, block, Rounding::floor) : list);
  };
  QuantizedTensor part = *this;
  part.codes = index_select(codes, along, list);
  part.scale = picked(scale);
  if (zero) part.zero = picked(*zero);
  if (crosses_blocks) part.block = 0;
  return part.dequantized().reshape(joined(part_of(codes.shape(), 0, along, indices.shape()),
                                           part_of(codes.shape(), along + 1, codes.rank())));
}

QuantizedTensor QuantizedTensor::permuted(const Integers& order) const {
  // A constant must stay readable.
  std::optional<frontend::OutsideTrace> outside;
  if (is_constant) outside.emplace();
  QuantizedTensor result = *this;
  result.codes = codes.permute(order);
  result.scale = scale.permute(order);
  if (zero) result.zero = zero->permute(order);
  for (std::int64_t i = 0; i < std::ssize(order); ++i) {
    if (axis_in(order[i], codes.rank()) == axis) result.axis = i;
  }
  result.is_transposed_ = is_transposed_ != (result.axis != axis);
  return result;
}

QuantizedTensor QuantizedTensor::transposed() const {
  Integers order = axes_from(0, codes.rank());
  std::swap(order.end()[-2], order.back());
  return permuted(order);
}

bool QuantizedTensor::is_uniform_along(std::int64_t dimension) const {
  return surely_equal(scale.dim(dimension), 1) && (!zero || surely_equal(zero->dim(dimension), 1));
}

std::optional<Quantized> QuantizedTensor::packed(const Model& model) const {
  if (!is_constant || codes.rank() != 2 || size_of(codes.dtype()) != 1 || codes.numel() == 0 ||
      size_of(scale.dtype()) > 4 || !is_floating(scale.dtype()) ||
      (zero && zero->dtype() != codes.dtype() && !is_floating(zero->dtype())))
    return {};
  const bool has_groups = block > 0 && axis == 1 && (block == 16 || block % 32 == 0);
  const bool has_one_group = is_uniform_along(1) && (block == 0 || axis == 1);
  if (!has_groups && !has_one_group) return {};
  if (node_ == nullptr) return pack();
  const std::scoped_lock lock(model.packed->mutex);
  PackedWeights::Entry& entry = model.packed->entries[{node_, is_transposed_}];
  if (!entry.weight.defined() || entry.device != codes.device()) entry = {codes.device(), pack()};
  return entry.weight;
}

Quantized QuantizedTensor::pack() const {
  const frontend::OutsideTrace outside;
  const std::int64_t group = is_uniform_along(1) ? codes.size(1) : block;
  const Shape shape = {codes.dim(0), (codes.dim(1) + (group - 1)) / group};
  // The library's codes have four bits or more, and no sign. Its own zero point is their middle.
  const int stored_bits = std::max(bits, 4);
  const int middle = 1 << (stored_bits - 1);
  const int shift = codes.dtype() == i8 ? middle : 0;
  const auto shifted = [&](const Tensor& x) { return (x.to(i32) + shift).to(u8); };
  QuantizedParts parts{
      .codes = shifted(codes), .bits = stored_bits, .group = group, .scales = scale.expand(shape)};
  if (zero && is_floating(zero->dtype())) {
    parts.scales = parts.scales.to(f32);
    parts.offsets = -(zero->to(f32) + shift) * parts.scales;
  } else if (const Tensor points = shifted(zero.value_or(zeros({}, u8))).expand(shape);
             (points != middle).any().item<bool>()) {
    parts.zero_points = points;
  }
  return Quantized(parts);
}

Tensor laid_over(const Tensor& parameter, const Tensor& x, std::int64_t axis) {
  if (fixed_count(parameter.shape()) == 1) return parameter.reshape(std::vector<Dim>(x.rank(), 1));
  if (parameter.rank() == 1) return along(parameter, axis, x.rank());
  require_rank(parameter, 0, x.rank());
  return parameter.reshape(
      joined(std::vector<Dim>(x.rank() - parameter.rank(), 1), parameter.shape()));
}

std::optional<Tensor> zero_point(const Call& call, std::size_t i) {
  if (call.has(i) && call.value(i).is_constant) {
    const frontend::OutsideTrace outside;
    const Span<std::byte> bytes = call.value(i).tensor.to(Device()).contiguous().bytes();
    if (std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; })) return {};
  }
  return call.optional(i);
}

Tensor to_codes(const Tensor& steps, const Tensor& zero, int narrow_bits) {
  const auto& traits = detail::traits_of(zero.dtype());
  const double share = narrow_bits == 0 ? 1 : std::ldexp(1.0, narrow_bits - 8);
  // The standard is silent on NaN. ONNX Runtime gives it the lowest code.
  return clamp(round(where(isnan(steps), -kInfinity, steps)) + zero, traits.lowest * share,
               std::floor(traits.highest * share))
      .to(zero.dtype());
}

QuantizedTensor quantized_dynamically(const Tensor& x) {
  // ONNX Runtime leaves NaN out of the range. Kokoro needs that: its phases divide 0 by 0 wherever
  // a Fourier transform comes out exact.
  const Tensor numbers = where(isnan(x), 0, x);
  // The range includes 0, so a batch may be empty.
  const auto with_zero = [](const Tensor& extremes) {
    return cat({extremes.flatten(), zeros({1}, extremes.dtype())});
  };
  const Tensor low = amin(with_zero(x.rank() > 1 ? amin(numbers, -1) : numbers));
  const Tensor range = amax(with_zero(x.rank() > 1 ? amax(numbers, -1) : numbers)) - low;
  const Tensor scale = where(range == 0, 1, range / 255);
  const Tensor zero = to_codes(-low / scale, zeros({}, u8));
  return {to_codes(x / scale, zero), scale, zero, 0};
}

}  // namespace lt::onnx
