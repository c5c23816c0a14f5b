#pragma once

// Integers of four and two bits. The library has no such types, so each element takes an `i8` or a
// `u8`, and `Value::narrow_bits` says how many of its bits the model means.

#include "onnx/call.h"

namespace lt::onnx {

/// `x` as integers of so many bits. Reals are rounded, and the higher bits are dropped.
Value narrowed(const Tensor& x, DType dtype, int bits);

/// Refuses narrow inputs of an operator that would take them for bytes.
void check_narrow_inputs(std::string_view op, const Call& call);
void refuse_narrow(const Values& values);

/// Marks the result of an operator that only moves or repeats narrow elements.
void follow_narrow_bits(std::string_view op, const Call& call, Value& result);

}  // namespace lt::onnx
