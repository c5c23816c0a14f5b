// Eight-bit operators, as their definitions in wider arithmetic.

#include "onnx/operators/common.h"
#include "onnx/operators/windows.h"

namespace lt::onnx {
namespace {

/// A scale or a zero point, in a shape that broadcasts to `x`.
Tensor laid_over(const Tensor& parameter, const Tensor& x, std::int64_t axis,
                 std::int64_t block = 0) {
  if (fixed_count(parameter.shape()) == 1) return parameter.reshape({});
  if (block > 0) return repeat_interleave(parameter, block, axis).narrow(axis, 0, x.dim(axis));
  return parameter.rank() == 1 ? along(parameter, axis, x.rank()) : parameter;
}

/// Input `codes` less its zero point, which is input `zero` and lies along `axis`.
Tensor centred(const Call& call, std::size_t codes, std::size_t zero, std::int64_t axis,
               std::int64_t block = 0) {
  const Tensor x = call[codes].to(i32);
  return call.has(zero) ? x - laid_over(call[zero], x, axis, block).to(i32) : x;
}

Tensor quantized(const Tensor& steps, const Tensor& zero) {
  const auto& traits = detail::traits_of(zero.dtype());
  return clamp(round(steps) + zero, traits.lowest, traits.highest).to(zero.dtype());
}

Values quantize(const Call& call) {
  const Tensor x = call[0];
  const auto parameter = [&](std::size_t i) {
    return laid_over(call[i], x, call.integer("axis", 1), call.integer("block_size", 0));
  };
  const DType dtype = call.dtype("precision", call[1].dtype());
  return quantized(widened(x.to(dtype) / parameter(1).to(dtype)),
                   call.has(2) ? parameter(2) : zeros({}, call.dtype("output_dtype", u8)));
}

Values dequantize(const Call& call) {
  const std::int64_t axis = call.integer("axis", 1);
  const std::int64_t block = call.integer("block_size", 0);
  return (centred(call, 0, 2, axis, block).to(f32) *
          laid_over(call[1], call[0], axis, block).to(f32))
      .to(call.dtype("output_dtype", call[1].dtype()));
}

Values quantize_dynamically(const Call& call) {
  const Tensor low = clamp(amin(call[0]), {}, 0);
  const Tensor range = clamp(amax(call[0]), 0) - low;
  const Tensor scale = where(range == 0, 1, range / 255);
  const Tensor zero = quantized(-low / scale, zeros({}, u8));
  return {quantized(call[0] / scale, zero), scale, zero};
}

/// `f64` holds every such sum exactly, and has a tuned kernel.
Tensor exact_product(const Tensor& a, const Tensor& b) {
  return matmul(a.to(f64), b.to(f64)).to(i32);
}

Values integer_product(const Call& call) {
  return exact_product(centred(call, 0, 2, -2), centred(call, 1, 3, -1));
}
Values integer_convolution(const Call& call) {
  return convolved(call, centred(call, 0, 2, 1), centred(call, 1, 3, 0), {});
}

Values linear_product(const Call& call) {
  const Tensor sums = exact_product(centred(call, 0, 2, -2), centred(call, 3, 5, -1));
  const Tensor scale = laid_over(call[1], sums, -2).to(f32) * laid_over(call[4], sums, -1).to(f32) /
                       laid_over(call[6], sums, -2).to(f32);
  return quantized(sums.to(f32) * scale, laid_over(call[7], sums, -2));
}

Values linear_convolution(const Call& call) {
  const Tensor sums =
      convolved(call, centred(call, 0, 2, 1), centred(call, 3, 5, 0), call.optional(8));
  return quantized(
      sums.to(f32) * (call[1].reshape({}) * laid_over(call[4], sums, 1) / call[6].reshape({})),
      call[7].reshape({}));
}

constexpr std::string_view kConvolution =
    "dilations group kernel_shape pads strides auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER";

constexpr std::array kOperators = {
    Operator{"ConvInteger", integer_convolution, kConvolution},
    Operator{"DequantizeLinear", dequantize, "axis block_size output_dtype"},
    Operator{"DynamicQuantizeLinear", quantize_dynamically},
    Operator{"MatMulInteger", integer_product},
    Operator{"QLinearConv", linear_convolution, kConvolution},
    Operator{"QLinearMatMul", linear_product},
    Operator{"QuantizeLinear", quantize, "axis block_size output_dtype precision saturate"},
};

}  // namespace

std::span<const Operator> quantization_operators() { return kOperators; }

}  // namespace lt::onnx
