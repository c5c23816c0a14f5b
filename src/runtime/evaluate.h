#pragma once

#include <cstdint>
#include <vector>

#include "runtime/value.h"

namespace lt::runtime {

enum class Caching : std::uint8_t {
  cached,
  once,  ///< Part of some other compile: neither cached nor counted.
};

/// Gives each value a buffer, in one plan. If it throws, no value has changed, except those whose
/// buffers it had begun to overwrite.
void evaluate(const std::vector<ValueRef>& values, Caching caching = Caching::cached);

}  // namespace lt::runtime
