#pragma once

#include <lt/dim.h>

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lt {

/// The highest rank of a tensor.
inline constexpr std::int64_t max_rank = 16;

/// A list of sizes, from braces, a `std::vector<Dim>` or the result of `Tensor::sizes()`.
class Shape : public std::vector<Dim> {
 public:
  Shape() = default;
  Shape(std::initializer_list<Dim> sizes) : vector(sizes) {}
  Shape(std::vector<Dim> sizes) : vector(std::move(sizes)) {}
  template <Integer T>
  Shape(const std::vector<T>& sizes) : vector(sizes.begin(), sizes.end()) {}
};

/// "[8, tokens<=512, 384]".
LT_API std::string to_string(const Shape& shape);
LT_API std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// The number of one dimension. Negative numbers count from the end.
class Axis {
 public:
  template <Integer T>
  Axis(T index) : index_(detail::to_int64(index)) {}

  std::int64_t index() const { return index_; }

 private:
  std::int64_t index_;
};

/// The numbers of several dimensions. To a reduction, none means all.
class Dims : public std::vector<Axis> {
 public:
  Dims() = default;
  Dims(std::nullopt_t /*all*/) {}
  Dims(std::initializer_list<Axis> dims) : vector(dims) {}
  Dims(Axis dim) : vector{dim} {}
  template <Integer T>
  Dims(T dim) : vector{Axis(dim)} {}
  template <Integer T>
  Dims(const std::vector<T>& dims) : vector(dims.begin(), dims.end()) {}
};

}  // namespace lt
