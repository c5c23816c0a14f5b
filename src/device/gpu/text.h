#pragma once

#include <string>
#include <type_traits>

namespace lt::gpu {

/// Joins text and integers. Unlike a stream, it does not depend on the locale.
template <class... Pieces>
std::string cat(const Pieces&... pieces) {
  std::string text;
  const auto append = [&]<class Piece>(const Piece& piece) {
    if constexpr (std::is_integral_v<Piece>) {
      text += std::to_string(piece);
    } else {
      text += piece;
    }
  };
  (append(pieces), ...);
  return text;
}

}  // namespace lt::gpu
