#pragma once

// Recognises runs of nodes for which the library has something better: attention, SiLU, and a batch
// norm behind a convolution.
//
// Nothing is rewritten. Each node is recorded as it is, and its result also remembers how far into
// a pattern it has come. The pattern's last node then gets another tensor, which is computed from
// the pattern's operands. So any other reader of a value in between still gets that value, and what
// nobody reads is dead code.

#include <functional>

#include "onnx/call.h"

namespace lt::onnx {

/// Sets the `pattern` of a node's result, or if that completes one, replaces its tensor.
void follow_pattern(std::string_view op, const Call& call, Value& result);

/// For the result of a convolution with a constant weight and bias. `convolve` repeats it with
/// others.
void note_convolution(Value& result, Tensor weight, std::optional<Tensor> bias,
                      std::function<Tensor(const Tensor&, const Tensor&)> convolve);

}  // namespace lt::onnx
