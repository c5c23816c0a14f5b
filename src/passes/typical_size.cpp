#include "passes/typical_size.h"

#include <algorithm>

namespace lt::passes {

double typical(const Dim& size) {
  // So large that margins such as padding count for little, and an image survives being halved.
  static constexpr std::int64_t kSymbol = 256;
  const ir::Replacement guess = [](const ir::Factor& factor) -> std::optional<Dim> {
    if (!factor.is_symbol()) return {};
    return std::clamp(kSymbol, factor.range.min, factor.range.max);
  };
  try {
    return static_cast<double>(std::max<std::int64_t>(ir::substitute(size, guess).max(), 0));
  } catch (const Error&) {
    return static_cast<double>(size.max());  // The guess has overflowed, or divided by zero.
  }
}

double typical(const Shape& shape) {
  double count = 1;
  for (const Dim& size : shape) count *= typical(size);
  return count;
}

}  // namespace lt::passes
