#pragma once

#include "onnx/call.h"

namespace lt::onnx {

/// `items` with one more along its first dimension. While it has none, its other sizes do not
/// count.
Tensor appended(const Tensor& items, const Tensor& item);

}  // namespace lt::onnx
