#pragma once

#include <optional>
#include <string>

#include "conformance/case.h"
#include "conformance/fallbacks.h"

namespace lt::conformance {

struct Target {
  Device device;
  std::optional<Allowance> allowance;  ///< Without one, anything may fall back.
};

/// Runs a case lazily, lazily on strided inputs, and compiled. Empty if it passes all three.
std::string failure_of(const Argument& test, const Target& target);

}  // namespace lt::conformance
