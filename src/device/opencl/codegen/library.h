#pragma once

#include <string>

#include "device/opencl/codegen/dialect.h"

namespace lt::opencl {

/// Returns the source that precedes every kernel: the dialect's definitions, and helper functions
/// written in it. `Compiler` defines GROUP_SIZE before that.
std::string prelude(const Dialect& dialect, bool with_f64);

}  // namespace lt::opencl
