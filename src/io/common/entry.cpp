#include "io/common/entry.h"

#include <algorithm>
#include <limits>

#include "io/common/quote.h"

namespace lt::io {

std::optional<std::uint64_t> byte_count(const std::vector<std::int64_t>& sizes,
                                        std::uint64_t bits) {
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
  const std::uint64_t most_elements = largest / ((bits + 7) / 8);
  std::uint64_t elements = 1;
  for (const std::uint64_t size : sizes) {
    if (size > most_elements / elements) return std::nullopt;
    elements *= std::max<std::uint64_t>(size, 1);
  }
  if (std::ranges::find(sizes, 0) != sizes.end()) return 0;
  return elements / 8 * bits + (elements % 8 * bits + 7) / 8;
}

std::string unsupported_type_message(std::string_view type_name) {
  const char* note = type_name == "|O" ? ": Python objects, stored as a pickle" : "";
  return "has the type " + quote(type_name) + ", which lt does not support" + note;
}

}  // namespace lt::io
