// Conversions to and from quantised tensors, and the operators that take codes of eight bits.

#include "onnx/operators/common.h"
#include "onnx/operators/integer_products.h"
#include "onnx/reading/onnx_file.h"

namespace lt::onnx {
namespace {

Values quantize(const Call& call) {
  const Tensor x = call[0];
  const auto parameter = [&](std::size_t i) {
    const std::int64_t axis = call.integer("axis", 1);
    const std::int64_t block = call.integer("block_size", 0);
    Tensor laid = laid_over(call[i], x, axis);
    if (block <= 0 || fixed_count(laid.shape()) == 1) return laid;
    require_block_count(laid, x, axis, block);
    return repeat_interleave(laid, block, axis).narrow(axis, 0, x.dim(axis));
  };
  const DType dtype = call.dtype("precision", call[1].dtype());
  const int bits =
      call.has(2) ? call.value(2).narrow_bits : narrow_bits_of(call.integer("output_dtype", 0));
  Value codes(to_codes(widened(x.to(dtype) / parameter(1).to(dtype)),
                       call.has(2) ? parameter(2) : zeros({}, call.dtype("output_dtype", u8)),
                       bits));
  codes.narrow_bits = bits;
  return codes;
}

Values dequantize(const Call& call) {
  QuantizedTensor x(call[0], call[1], zero_point(call, 2), call.integer("axis", 1),
                    call.integer("block_size", 0));
  x.dtype = call.dtype("output_dtype", x.dtype);
  if (call.value(0).narrow_bits != 0) x.bits = call.value(0).narrow_bits;
  x.set_sources(call, {0, 1, 2});
  // If every reader takes the codes instead, this is never computed.
  Value result(x.dequantized());
  result.quantized = std::make_shared<const QuantizedTensor>(std::move(x));
  return result;
}

Values quantize_dynamically(const Call& call) {
  const QuantizedTensor x = quantized_dynamically(call[0]);
  return {x.codes, x.scale.reshape({}), x.zero.value_or(Tensor()).reshape({})};
}

/// From the inputs at these positions. A list of scales or of zero points lies along `axis`.
QuantizedTensor operand(const Call& call, std::size_t codes, std::optional<std::size_t> scale,
                        std::size_t zero, std::int64_t axis) {
  return {call[codes], scale ? call[*scale] : ones({}), zero_point(call, zero), axis};
}

Values matmul_integer(const Call& call) {
  return integer_product(operand(call, 0, {}, 2, -2), operand(call, 1, {}, 3, -1));
}

Values conv_integer(const Call& call) {
  return integer_convolution(call, operand(call, 0, {}, 2, 1), operand(call, 1, {}, 3, 0));
}

Values linear_product(const Call& call) {
  const QuantizedTensor a = operand(call, 0, 1, 2, -2);
  const QuantizedTensor b = operand(call, 3, 4, 5, -1);
  const Tensor sums = integer_product(a, b);
  const Tensor scale = laid_over(call[1], sums, b.codes.rank() > 1 ? -2 : -1).to(f32) *
                       laid_over(call[4], sums, -1).to(f32) / laid_over(call[6], sums, -2).to(f32);
  return to_codes(sums.to(f32) * scale, laid_over(call[7], sums, -2));
}

Values linear_convolution(const Call& call) {
  Tensor sums = integer_convolution(call, operand(call, 0, 1, 2, 1), operand(call, 3, 4, 5, 0));
  if (call.has(8)) sums = sums + along(call[8], 1, sums.rank());
  return to_codes(
      sums.to(f32) * (call[1].reshape({}) * laid_over(call[4], sums, 1) / call[6].reshape({})),
      call[7].reshape({}));
}

// ONNX Runtime's optimiser merges `MatMulInteger` with its neighbours into these two.

Values product_to_float(const Call& call) {
  const Tensor y = scaled_integer_product(operand(call, 0, 2, 4, -2), operand(call, 1, 3, 5, -1));
  return (call.has(6) ? y + call[6] : y).to(call[2].dtype());
}

Values dynamic_product(const Call& call) {
  const Tensor y =
      scaled_integer_product(quantized_dynamically(call[0]), operand(call, 1, 2, 3, -1));
  return call.has(4) ? y + call[4] : y;
}

constexpr std::string_view kConvolution =
    "dilations group kernel_shape pads strides auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER";

constexpr std::array kOperators = {
    Operator{"ConvInteger", conv_integer, kConvolution},
    Operator{"DequantizeLinear", dequantize, "axis block_size output_dtype"},
    Operator{"DynamicQuantizeLinear", quantize_dynamically},
    Operator{"MatMulInteger", matmul_integer},
    Operator{"QLinearConv", linear_convolution, kConvolution},
    Operator{"QLinearMatMul", linear_product},
    Operator{"QuantizeLinear", quantize, "axis block_size output_dtype precision saturate"},
    Operator{"com.microsoft.DynamicQuantizeMatMul", dynamic_product},
    Operator{"com.microsoft.MatMulIntegerToFloat", product_to_float},
};

}  // namespace

std::span<const Operator> quantization_operators() { return kOperators; }

}  // namespace lt::onnx
