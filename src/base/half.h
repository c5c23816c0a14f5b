#pragma once

// The two 16-bit floating-point types, as bits. Narrowing rounds to nearest, ties to even. The
// functions have no branches that a compiler cannot turn into selects, so loops over them
// vectorise.

#include <bit>
#include <cstdint>

namespace lt {

inline float bf16_to_float(std::uint16_t half) {
  return std::bit_cast<float>(std::uint32_t{half} << 16U);
}

inline std::uint16_t float_to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = (bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U;
  return static_cast<std::uint16_t>((bits & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC0U : rounded);
}

inline float f16_to_float(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  const std::uint32_t rebias = magnitude >= 0x7C00U ? 224U << 23U : 112U << 23U;
  const std::uint32_t normal = (magnitude << 13U) + rebias;
  const auto subnormal = std::bit_cast<std::uint32_t>(
      static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F);
  return std::bit_cast<float>((magnitude < 0x400U ? subnormal : normal) |
                              ((half & 0x8000U) << 16U));
}

inline std::uint16_t float_to_f16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  // Beside 0.5, a float's last place is f16's smallest step, so the addition does the rounding.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
  const std::uint32_t normal = (magnitude - (112U << 23U) + 0xFFFU + ((bits >> 13U) & 1U)) >> 13U;
  const std::uint32_t too_large = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  const std::uint32_t finite = magnitude < (113U << 23U) ? subnormal : normal;
  const std::uint32_t result = magnitude >= (143U << 23U) ? too_large : finite;
  return static_cast<std::uint16_t>(result | ((bits >> 16U) & 0x8000U));
}

}  // namespace lt
