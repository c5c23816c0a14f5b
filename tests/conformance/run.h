#pragma once

#include <string>

#include "conformance/case.h"

namespace lt::conformance {

/// Runs a case lazily, lazily on strided inputs, and compiled. Empty if it passes all three.
std::string failure_of(const Argument& test, const Device& device);

}  // namespace lt::conformance
