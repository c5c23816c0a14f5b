#pragma once

#include <cstdint>
#include <optional>

#include "decoding/decoder.h"
#include "weights.h"

namespace generate {

/// `capacity` is that of its caches, and by default all the positions that the model has.
decoding::Network gpt2(const Weights& weights, std::optional<std::int64_t> capacity = {});

}  // namespace generate
