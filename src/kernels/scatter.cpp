#include "kernels/scatter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <type_traits>

#include "base/half.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

using ir::Combine;
using Positions = std::span<const std::int64_t>;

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
void scatter_as(Combine combine, Positions positions, const void* source, void* target,
                Widen widen = {}, Narrow narrow = {}) {
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    poll_stop(i);
    const T next = static_cast<const T*>(source)[i];
    T& place = static_cast<T*>(target)[positions[i]];
    place =
        combine == Combine::replace ? next : narrow(combined(combine, widen(place), widen(next)));
  }
}

/// A running total for each position, in memory that follows their number and not the target's
/// size: a hash table with linear probing, or a plain array where the positions lie close together.
class Totals {
 public:
  /// No table has more slots than this for each position.
  static constexpr std::size_t kMostSlotsEach = 4;

  explicit Totals(Positions positions) {
    const auto [lowest, highest] = std::ranges::minmax(positions);
    std::size_t slots = highest - lowest + 1;
    lowest_ = lowest;
    if (slots > kMostSlotsEach * positions.size()) {
      slots = std::bit_ceil(2 * positions.size());
      key_block_ = Block(slots * sizeof(std::int64_t));
      keys_ = {key_block_.data<std::int64_t>(), slots};
      std::ranges::fill(keys_, kFree);
    }
    totals_ = Block(slots * sizeof(float));
  }

  float& operator[](std::int64_t position) const {
    if (keys_.empty()) return totals_.data<float>()[position - lowest_];
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15U;
    std::size_t slot = (position * kGoldenRatio) >> (64 - std::countr_zero(keys_.size()));
    while (keys_[slot] != position && keys_[slot] != kFree) slot = (slot + 1) & (keys_.size() - 1);
    keys_[slot] = position;
    return totals_.data<float>()[slot];
  }

 private:
  static constexpr std::int64_t kFree = -1;

  std::int64_t lowest_;
  Block totals_, key_block_;
  std::span<std::int64_t> keys_;
};

template <auto Widen, auto Narrow>
void scatter_halves(Combine combine, Positions positions, const void* source, void* target) {
  if (!accumulates(combine) || positions.empty())
    return scatter_as<std::uint16_t>(combine, positions, source, target, Widen, Narrow);
  const Totals totals(positions);
  auto* halves = static_cast<std::uint16_t*>(target);
  const auto for_each = [&](const auto& visit) {
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      poll_stop(i);
      visit(totals[positions[i]], halves[positions[i]],
            static_cast<const std::uint16_t*>(source)[i]);
    }
  };
  for_each([](float& total, auto& place, auto /*next*/) { total = Widen(place); });
  for_each([&](float& total, auto& /*place*/, auto next) {
    total = combined(combine, total, Widen(next));
  });
  for_each([](float& total, auto& place, auto /*next*/) { place = Narrow(total); });
}

template <class T>
void gather_as(Positions positions, const void* source, void* out) {
  std::ranges::transform(positions, static_cast<T*>(out),
                         [&](std::int64_t at) { return static_cast<const T*>(source)[at]; });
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
    case f16: scatter_halves<f16_to_float, float_to_f16>(combine, positions, source, target); break;
    case bf16:
      scatter_halves<bf16_to_float, float_to_bf16>(combine, positions, source, target);
      break;
    case f32: scatter_as<float>(combine, positions, source, target); break;
    case f64: scatter_as<double>(combine, positions, source, target); break;
  }
}

double scatter_working_bytes(double positions) {
  return positions * Totals::kMostSlotsEach * (sizeof(std::int64_t) + sizeof(float));
}

void gather(DType dtype, std::span<const std::int64_t> positions, const void* source, void* out) {
  switch (size_of(dtype)) {
    case 1: return gather_as<std::uint8_t>(positions, source, out);
    case 2: return gather_as<std::uint16_t>(positions, source, out);
    case 4: return gather_as<std::uint32_t>(positions, source, out);
    default: return gather_as<std::uint64_t>(positions, source, out);
  }
}

}  // namespace lt::kernels
