#pragma once

#include "device/cpu/large_launch.h"

namespace lt::device {

/// Runs any large primitive but linear algebra and matmul.
void run_large(const LargeLaunch& launch);

/// As `Executable::working_bytes`, for any large primitive.
double large_working_bytes(const ir::Kernel& kernel, std::span<const std::int64_t> arguments,
                           int threads);

}  // namespace lt::device
