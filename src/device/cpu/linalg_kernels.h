#pragma once

#include "device/cpu/large_launch.h"

namespace lt::device {

/// Runs a primitive for which `ir::is_linalg` holds.
lt_status run_linalg(const LargeLaunch& launch);

}  // namespace lt::device
