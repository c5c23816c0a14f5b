#pragma once

#include <string>

#include "device/gpu/codegen/dialect.h"

namespace lt::gpu {

/// Returns the source that precedes every kernel: the dialect's definitions, and helper functions
/// written in it. `Compiler` defines GROUP_SIZE before that.
std::string prelude(const Dialect& dialect, bool with_f64);

}  // namespace lt::gpu
