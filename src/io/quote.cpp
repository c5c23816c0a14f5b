#include "io/quote.h"

#include <nlohmann/json.hpp>

#include <cstddef>

namespace lt::io {

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 1000;
  const nlohmann::json clipped = std::string(text.substr(0, longest));
  return clipped.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace) +
         (text.size() > longest ? "..." : "");
}

}  // namespace lt::io
