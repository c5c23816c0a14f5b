#include "onnx/value.h"

#include <lt/frontend.h>
#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>

#include <algorithm>

#include "base/half.h"

namespace lt::onnx {
namespace {

template <class T>
T element_at(const std::byte* data, std::size_t i) {
  return reinterpret_cast<const T*>(data)[i];
}

/// Decoding on the host spares a compile for each conversion.
Number number_at(const std::byte* data, DType dtype, std::size_t i) {
  switch (dtype) {
    case boolean:
    case u8: return Number::whole(element_at<std::uint8_t>(data, i));
    case i8: return Number::whole(element_at<std::int8_t>(data, i));
    case i16: return Number::whole(element_at<std::int16_t>(data, i));
    case i32: return Number::whole(element_at<std::int32_t>(data, i));
    case i64: return Number::whole(element_at<std::int64_t>(data, i));
    case f16: return Number::of_real(f16_to_float(element_at<std::uint16_t>(data, i)));
    case bf16: return Number::of_real(bf16_to_float(element_at<std::uint16_t>(data, i)));
    case f32: return Number::of_real(element_at<float>(data, i));
    default: return Number::of_real(element_at<double>(data, i));
  }
}

}  // namespace

Tensor Number::tensor(DType dtype) const {
  switch (kind) {
    case Kind::whole: return full({}, numerator).to(dtype);
    case Kind::real: return full({}, real, f64).to(dtype);
    case Kind::fraction: return (full({}, numerator).to(f32) / denominator).to(dtype);
    default: return element.to(dtype);
  }
}

Value Value::constant(Tensor tensor) {
  Value value(std::move(tensor));
  value.is_constant = true;
  if (value.tensor.numel() <= kMostNumbers)
    value.numbers = std::make_shared<const Numbers>(read_numbers(value.tensor));
  return value;
}

Numbers read_numbers(const Tensor& tensor) {
  const frontend::OutsideTrace outside;
  const Span<std::byte> bytes = tensor.to(Device()).contiguous().bytes();
  const DType dtype = tensor.dtype();
  Numbers numbers(bytes.size() / size_of(dtype));
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = number_at(bytes.data(), dtype, i);
  return numbers;
}

std::int64_t fixed_count(const Shape& shape) {
  if (!std::ranges::all_of(shape, &Dim::is_constant)) return -1;
  Dim count = 1;
  for (const Dim& size : shape) count = count * size;
  return count.value();
}

}  // namespace lt::onnx
