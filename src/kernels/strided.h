#pragma once

#include <lt/dtype.h>

#include <cstdint>
#include <span>

namespace lt::kernels {

/// An operand of a large kernel. Strides count elements, are never negative, and may be 0.
struct Strided {
  const void* data = nullptr;
  DType dtype = f32;
  std::span<const std::int64_t> strides;
};

}  // namespace lt::kernels
