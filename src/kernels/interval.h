#pragma once

#include <algorithm>
#include <cstdint>

namespace lt::kernels {

constexpr std::int64_t divide_up(std::int64_t x, std::int64_t y) { return (x + y - 1) / y; }
constexpr std::int64_t round_up(std::int64_t x, std::int64_t y) { return divide_up(x, y) * y; }

/// The half-open range [begin, end).
struct Interval {
  std::int64_t begin, end;

  std::int64_t size() const { return end - begin; }
  /// Returns the intersection with `bounds`. Even an empty result lies inside `bounds`.
  Interval within(Interval bounds) const {
    return {std::clamp(begin, bounds.begin, bounds.end), std::clamp(end, bounds.begin, bounds.end)};
  }
};

/// One of `parts` nearly equal parts of [0, size), cut at multiples of `unit`.
inline Interval even_part(std::int64_t size, std::int64_t unit, std::int64_t parts,
                          std::int64_t part) {
  if (parts == 1) return {0, size};
  const std::int64_t units = divide_up(size, unit);
  return {units * part / parts * unit, std::min(size, units * (part + 1) / parts * unit)};
}

}  // namespace lt::kernels
