#pragma once

#include <charconv>
#include <limits>
#include <optional>
#include <string>
#include <system_error>

namespace common {

/// Parses a decimal number. Returns nothing unless all of `text` is a number within the bounds.
template <class T>
std::optional<T> parse_number(const std::string& text, T least,
                              T most = std::numeric_limits<T>::max()) {
  T number{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error == std::errc() && end == last && number >= least && number <= most) return number;
  return std::nullopt;
}

}  // namespace common
