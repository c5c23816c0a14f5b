#pragma once

#include <lt/dtype.h>

#include <cstdint>
#include <span>

namespace lt::kernels {

/// Elements that follow each other without gaps.
struct Dense {
  const void* data = nullptr;
  DType dtype = f32;
  std::int64_t size = 0;

  /// Calls `visitor` with a span of the elements, which must be `i32`, `i64`, `f32` or `f64`.
  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    switch (dtype) {
      case i32: return visitor(as<std::int32_t>());
      case i64: return visitor(as<std::int64_t>());
      case f32: return visitor(as<float>());
      default: return visitor(as<double>());
    }
  }

  template <class T>
  std::span<const T> as() const {
    return {static_cast<const T*>(data), static_cast<std::size_t>(size)};
  }

  /// Returns part `index` of `count` nearly equal, consecutive parts.
  Dense part(std::int64_t index, std::int64_t count) const {
    const std::int64_t first = begin(index, count);
    return {static_cast<const std::byte*>(data) + (first * size_of(dtype)), dtype,
            begin(index + 1, count) - first};
  }
  std::int64_t begin(std::int64_t index, std::int64_t count) const { return size * index / count; }
};

}  // namespace lt::kernels
