#include "io/common/quote.h"

#include <nlohmann/json.hpp>

#include <cstddef>

namespace lt::io {
namespace {

using OnBadBytes = nlohmann::json::error_handler_t;

std::string dump(std::string_view text, OnBadBytes handler) {
  return nlohmann::json(std::string(text)).dump(-1, ' ', /*ensure_ascii=*/false, handler);
}

}  // namespace

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 1000;
  return json_string(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

std::string json_string(std::string_view text) { return dump(text, OnBadBytes::replace); }

bool is_utf8(std::string_view text) { return json_string(text) == dump(text, OnBadBytes::ignore); }

}  // namespace lt::io
