#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "decoder.h"

namespace generate {

struct Request {
  std::vector<std::int64_t> prompt;
  std::int64_t max_tokens = 1;
  std::optional<std::int64_t> end_token{};  ///< Ends the text, and is no part of it.
  std::uint64_t seed = 0;
};

enum class Ending : std::uint8_t { max_tokens, end_token, full_cache };

/// Hands each new token to `emit` as soon as it is known. The same request gives the same tokens,
/// whatever other threads draw meanwhile.
Ending continue_text(const Decoder& decoder, const Request& request,
                     const std::function<void(std::int64_t)>& emit);

}  // namespace generate
