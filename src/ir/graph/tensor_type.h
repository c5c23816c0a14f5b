#pragma once

#include <lt/dtype.h>
#include <lt/shape.h>

#include <string>

#include "ir/size/size.h"

namespace lt::ir {

/// The type of a graph value. Values are immutable, and their elements count in row-major order.
struct TensorType {
  DType dtype = f32;
  Shape shape;
};

inline bool same(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && same(a.shape, b.shape);
}

inline Dim byte_count(const TensorType& type) { return product(type.shape) * size_of(type.dtype); }

/// "f32[8, tokens<=512]".
inline std::string to_string(const TensorType& type) {
  return std::string(lt::to_string(type.dtype)) + lt::to_string(type.shape);
}

}  // namespace lt::ir
