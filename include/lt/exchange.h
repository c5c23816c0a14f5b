#pragma once

// Tensors over memory that the caller can reach too. lt/dlpack.h and lt/eigen.h build on this.
//
// Such a tensor is *external*. A write to it has landed in the memory when it returns, and touches
// no other elements. An operator that reads it has done so when it returns, so you may then change
// the memory, or free it. Views and a function's arguments copy nothing.

#include <lt/device.h>
#include <lt/tensor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace lt {

struct BlobOptions {
  /// In elements, and not negative. The default is row-major.
  std::vector<std::int64_t> strides{};
  /// Makes the tensor adopt the memory. It is called once, on any thread, when nothing needs the
  /// memory any more, or if `from_blob` throws. It must not throw. Without it, the memory must
  /// be there whenever the tensor or a view of it is used.
  std::function<void()> release{};
  /// A promise that the memory never changes, as with a mapped file. The tensor is read-only.
  /// Operators read it only when they are evaluated, and clones and compiled functions share it, so
  /// the memory must outlast all of those.
  bool frozen = false;
  /// Whose memory it is. Its driver must be able to share memory, as CUDA's is.
  Device device{};
};

/// A tensor over `data`, which must be aligned for its type. Booleans must be 0 or 1.
LT_API Tensor from_blob(void* data, const Shape& shape, DType dtype, BlobOptions options = {},
                        Location where = Location::current());
/// Writing to this one is an error.
LT_API Tensor from_blob(const void* data, const Shape& shape, DType dtype, BlobOptions options = {},
                        Location where = Location::current());

template <class T>
  requires Element<std::remove_const_t<T>>
Tensor from_blob(T* data, const Shape& shape, BlobOptions options = {},
                 Location where = Location::current()) {
  return from_blob(data, shape, dtype_of<std::remove_const_t<T>>(), std::move(options), where);
}

/// Where a tensor's elements are.
struct Blob {
  std::shared_ptr<void> data;  ///< The first. It keeps all of them alive, unless they are borrowed.
  DType dtype = f32;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;  ///< In elements.
  bool read_only = false;
  Device device{};  ///< Unless it is the CPU, `data` is an address that only the device can use.
};

/// Evaluates a tensor, and makes it and its views external. It copies only if a clone, a
/// function or a pending value has the same memory. Between threads, this counts as a write.
LT_API Blob share(const Input& tensor);

}  // namespace lt
