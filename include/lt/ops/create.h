#pragma once

#include <lt/tensor.h>

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

namespace lt {

/// Copies row-major elements in the processor's byte order. `bytes` needs no alignment.
LT_API Tensor from_bytes(std::span<const std::byte> bytes, DType dtype, const Shape& shape,
                         Location where = Location::current());

/// A tensor whose memory `fill` writes at once, in that order. This saves `from_bytes`' copy.
LT_API Tensor filled_by(const std::function<void(std::span<std::byte>)>& fill, DType dtype,
                        const Shape& shape, Location where = Location::current());

/// Copies `values`, which are in row-major order.
template <Element T>
Tensor tensor(const std::vector<T>& values, const Shape& shape,
              Location where = Location::current()) {
  if constexpr (std::same_as<T, bool>) {
    const std::vector<std::uint8_t> flags(values.begin(), values.end());
    return from_bytes(std::as_bytes(std::span(flags)), boolean, shape, where);
  } else {
    return from_bytes(std::as_bytes(std::span(values)), dtype_of<T>(), shape, where);
  }
}

/// Copies `values` into one dimension.
template <Element T>
Tensor tensor(const std::vector<T>& values, detail::Here here = detail::Here(Location::current())) {
  return tensor(values, Shape{values.size()}, here.where);
}

/// `tensor({1.F, 2.F})`.
template <Element T>
Tensor tensor(std::initializer_list<T> values,
              detail::Here here = detail::Here(Location::current())) {
  return tensor(std::vector<T>(values), here);
}
template <Element T>
Tensor tensor(std::initializer_list<T> values, const Shape& shape,
              Location where = Location::current()) {
  return tensor(std::vector<T>(values), shape, where);
}

/// Without a type, these two are `f32`.
LT_API Tensor zeros(const Shape& shape, std::optional<DType> dtype = {},
                    Location where = Location::current());
LT_API Tensor ones(const Shape& shape, std::optional<DType> dtype = {},
                   Location where = Location::current());
/// Without a type, the result is `boolean`, `i64` or `f32`, after the kind of `value`.
LT_API Tensor full(const Shape& shape, const Scalar& value, std::optional<DType> dtype = {},
                   Location where = Location::current());
/// With the shape and the device of `x`, and its type unless one is given.
LT_API Tensor full_like(const Input& x, const Scalar& value, std::optional<DType> dtype = {});
LT_API Tensor zeros_like(const Input& x, std::optional<DType> dtype = {});
LT_API Tensor ones_like(const Input& x, std::optional<DType> dtype = {});
/// `start`, `start + step`, ... up to but without `end`. `i64` if all are integers, else `f32`.
LT_API Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step = 1,
                     std::optional<DType> dtype = {}, Location where = Location::current());
inline Tensor arange(const Scalar& end, detail::Here here = detail::Here(Location::current())) {
  return arange(0, end, 1, {}, here.where);
}
/// `steps` evenly spaced numbers, both ends included.
LT_API Tensor linspace(Real start, Real end, const Dim& steps, std::optional<DType> dtype = {},
                       Location where = Location::current());
LT_API Tensor eye(const Dim& n, const std::optional<Dim>& m = {}, std::optional<DType> dtype = {},
                  Location where = Location::current());

}  // namespace lt
