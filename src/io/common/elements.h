#pragma once

#include <lt/tensor.h>

#include <cstddef>

namespace lt::io {

/// Returns the tensor's elements in row-major order in host memory, as files store them. Only a
/// strided tensor, or one on a device, is copied.
inline Span<std::byte> elements_of(const Tensor& tensor, Location where) {
  return tensor.to(Device(), where).contiguous(where).bytes(where);
}

}  // namespace lt::io
