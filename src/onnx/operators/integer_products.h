#pragma once

// Products that read quantised operands as they are.

#include "onnx/operators/quantized_tensor.h"

namespace lt::onnx {

/// The `i32` product of the operands' `centred()`. It is exact unless a sum overflows.
Tensor integer_product(const QuantizedTensor& a, const QuantizedTensor& b);
/// That times both scales, as `f32`.
Tensor scaled_integer_product(const QuantizedTensor& a, const QuantizedTensor& b);
/// As `integer_product`, with the node's attributes.
Tensor integer_convolution(const Call& call, const QuantizedTensor& x,
                           const QuantizedTensor& weight);

/// The `f32` product of a node's first two inputs, after its `transA` and `transB`. Empty unless
/// `DequantizeLinear` gave both, or a constant second one, in a form that has a kernel.
std::optional<Tensor> product_of_codes(const Call& call);
/// The same for a convolution without its bias, where it gave both.
std::optional<Tensor> convolution_of_codes(const Call& call);

}  // namespace lt::onnx
