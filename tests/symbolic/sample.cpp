#include "symbolic/sample.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "ir/loop/constant.h"
#include "symbolic/poison.h"

namespace lt::test::symbolic {
namespace {

/// For each element of `shape`, its position in a row-major array of the shape `outer`.
std::vector<std::int64_t> corner(const Shape& shape, const Shape& outer) {
  std::vector<std::int64_t> positions = {0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t size = shape[axis].value();
    const std::int64_t stride = outer[axis].value();
    std::vector<std::int64_t> longer(positions.size() * size);
    std::int64_t* next = longer.data();
    for (const std::int64_t position : positions) {
      for (std::int64_t i = 0; i < size; ++i) *next++ = (position * stride) + i;
    }
    positions = std::move(longer);
  }
  return positions;
}

}  // namespace

Shape shape_of(const Source& source, const Dim& n, const Dim& m) {
  Shape shape;
  shape.reserve(source.shape.size());
  for (const Extent& extent : source.shape) shape.push_back(extent.at(n, m));
  return shape;
}

Sample::Sample(const std::vector<Source>& sources, std::int64_t n, std::int64_t m) : n_(n), m_(m) {
  std::mt19937_64 random((n * 100) + m);
  for (const Source& source : sources) {
    const std::size_t width = size_of(source.dtype);
    const auto array = [&](const Shape& shape) {
      return Array{source.dtype, shape, std::vector<std::byte>(ir::product(shape).value() * width)};
    };
    Array& exact = exact_.emplace_back(array(shape_of(source, n, m)));
    Array& padded = padded_.emplace_back(array(shape_of(source, kBound, kBound)));
    if (source.dtype == boolean) {
      std::ranges::fill(padded.bytes, std::byte{1});
    } else {
      poison(padded.bytes);
    }
    const auto low = static_cast<double>(source.low.at(n, m));
    const double range = std::max(static_cast<double>(source.high.at(n, m)) - low, 0.0);
    std::byte* next = exact.bytes.data();
    for (const std::int64_t position : corner(exact.shape, padded.shape)) {
      const double value = low + (static_cast<double>(random() >> 11U) * 0x1p-53 * range);
      const std::int64_t bits =
          ir::bits_of(is_floating(source.dtype) ? value : std::floor(value), source.dtype);
      std::memcpy(next, &bits, width);
      std::memcpy(padded.bytes.data() + (position * width), &bits, width);
      next += width;
    }
  }
}

std::vector<Tensor> Sample::exact() const { return tensors_of(exact_); }
std::vector<Tensor> Sample::padded() const { return tensors_of(padded_); }

std::vector<Tensor> Sample::tensors_of(const std::vector<Array>& arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (const Array& array : arrays)
    tensors.push_back(from_bytes(array.bytes, array.dtype, array.shape));
  return tensors;
}

}  // namespace lt::test::symbolic
