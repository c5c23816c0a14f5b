#pragma once

#include <string>

#include "device/opencl/codegen/dialect.h"

namespace lt::opencl {

/// What every kernel may use: the dialect, and functions that are written in it. The compiler
/// defines GROUP_SIZE.
std::string prelude(const Dialect& dialect, bool with_f64);

}  // namespace lt::opencl
