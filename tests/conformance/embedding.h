#pragma once

#include <lt/lt.h>

namespace lt::conformance {

/// A tensor's elements inside a larger buffer of ones: row-major at an offset, or with the
/// dimensions stored in reverse and gaps along each. The buffer is filled on the CPU and moves
/// whole, since every kernel that a device has to compile is slow.
class Embedding {
 public:
  Embedding(const Tensor& x, bool row_major, const Device& device);

  Tensor on_device() const { return view_in(buffer_); }
  /// What the elements are now.
  Tensor on_cpu() const;

 private:
  Tensor view_in(const Tensor& buffer) const;

  Shape shape_;
  bool row_major_;
  Tensor buffer_;
};

}  // namespace lt::conformance
