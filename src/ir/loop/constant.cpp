#include "ir/loop/constant.h"

#include <array>
#include <bit>
#include <charconv>

#include "base/half.h"
#include "base/integer.h"

namespace lt::ir {

std::int64_t bits_of(double value, DType type) {
  const auto single = static_cast<float>(value);
  switch (type) {
    case f64: return std::bit_cast<std::int64_t>(value);
    case f32: return std::bit_cast<std::uint32_t>(single);
    case f16: return float_to_f16(single);
    case bf16: return float_to_bf16(single);
    case boolean: return static_cast<std::int64_t>(value != 0);
    default: {
      const bool fits = value >= -0x1p63 && value < 0x1p63;
      return bits_of(fits ? static_cast<std::int64_t>(value) : kLowest, type);
    }
  }
}

std::int64_t bits_of(std::int64_t value, DType type) {
  switch (type) {
    case f64: return std::bit_cast<std::int64_t>(static_cast<double>(value));
    case f32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case f16: return float_to_f16(static_cast<float>(value));
    case bf16: return float_to_bf16(static_cast<float>(value));
    case boolean: return static_cast<std::int64_t>(value != 0);
    case i64: return value;
    default: return value & ((std::int64_t{1} << (8 * size_of(type))) - 1);
  }
}

double real_of(std::int64_t bits, DType type) {
  switch (type) {
    case f64: return std::bit_cast<double>(bits);
    case f32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case f16: return f16_to_float(static_cast<std::uint16_t>(bits));
    case bf16: return bf16_to_float(static_cast<std::uint16_t>(bits));
    case i8: return static_cast<std::int8_t>(bits);
    case i16: return static_cast<std::int16_t>(bits);
    case i32: return static_cast<std::int32_t>(bits);
    default: return static_cast<double>(bits);
  }
}

Constant Constant::literal(const Scalar& value, DType dtype) {
  if (value.dtype() == f64) return {dtype, bits_of(value.real(), dtype)};
  const Dim& size = value.integer();
  return size.is_constant() ? Constant{dtype, bits_of(size.value(), dtype)} : Constant{i64, size};
}

Constant Constant::argument(const Scalar& value, DType dtype, Range range) {
  Constant constant = literal(value, dtype);
  constant.argument_range = range;
  return constant;
}

std::string to_string(const Constant& constant) {
  if (!constant.bits.is_constant() || constant.dtype == i64) return formula(constant.bits);
  const double value = real_of(constant.bits.value(), constant.dtype);
  std::array<char, 32> text{};
  // The shortest digits that give the number back in its own type.
  const auto written = is_floating(constant.dtype) && constant.dtype != f64
                           ? std::to_chars(text.begin(), text.end(), static_cast<float>(value))
                           : std::to_chars(text.begin(), text.end(), value);
  return {text.data(), written.ptr};
}

}  // namespace lt::ir
