#include "kernels/scatter.h"

#include <cmath>
#include <functional>
#include <type_traits>

#include "ir/half.h"

namespace lt::kernels {
namespace {

using ir::Combine;

template <class T>
T combined(Combine combine, T a, T b) {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, T, std::uint64_t>;  // Wraps.
  switch (combine) {
    case Combine::add: return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
    case Combine::multiply: return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
    case Combine::minimum: return a < b || std::isnan(a) ? a : b;
    default: return a > b || std::isnan(a) ? a : b;
  }
}

template <class T, class Widen = std::identity, class Narrow = std::identity>
void scatter_as(Combine combine, std::span<const std::int64_t> positions, const void* source,
                void* target, Widen widen = {}, Narrow narrow = {}) {
  const T* next = static_cast<const T*>(source);
  for (const std::int64_t position : positions) {
    T& place = static_cast<T*>(target)[position];
    place =
        combine == Combine::replace ? *next : narrow(combined(combine, widen(place), widen(*next)));
    ++next;
  }
}

}  // namespace

void scatter(DType dtype, Combine combine, std::span<const std::int64_t> positions,
             const void* source, void* target) {
  switch (dtype) {
    case boolean: scatter_as<bool>(combine, positions, source, target); break;
    case u8: scatter_as<std::uint8_t>(combine, positions, source, target); break;
    case i8: scatter_as<std::int8_t>(combine, positions, source, target); break;
    case i16: scatter_as<std::int16_t>(combine, positions, source, target); break;
    case i32: scatter_as<std::int32_t>(combine, positions, source, target); break;
    case i64: scatter_as<std::int64_t>(combine, positions, source, target); break;
    case f16:
      scatter_as<std::uint16_t>(combine, positions, source, target, ir::f16_to_float,
                                ir::float_to_f16);
      break;
    case bf16:
      scatter_as<std::uint16_t>(combine, positions, source, target, ir::bf16_to_float,
                                ir::float_to_bf16);
      break;
    case f32: scatter_as<float>(combine, positions, source, target); break;
    case f64: scatter_as<double>(combine, positions, source, target); break;
  }
}

}  // namespace lt::kernels
