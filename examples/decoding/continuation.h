#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "decoder.h"

namespace decoding {

struct Request {
  std::vector<std::int64_t> prompt;
  std::int64_t max_tokens = 1;
  std::vector<std::int64_t> end_tokens{};  ///< Each ends the text, and is no part of it.
  std::uint64_t seed = 0;
};

enum class Ending : std::uint8_t { max_tokens, end_token, full_cache };

/// Goes on from the text in `cache`, and hands each new token to `emit` as soon as it is known. The
/// last one that is drawn stays out of the cache. The same request gives the same tokens, whatever
/// other threads draw meanwhile.
Ending continue_text(const Decoder& decoder, const Request& request, Cache& cache,
                     const std::function<void(std::int64_t)>& emit);

}  // namespace decoding
