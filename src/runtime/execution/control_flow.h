#pragma once

#include "runtime/execution/execute.h"

namespace lt::runtime {

/// Carries out step `s`, which has bodies, and leaves each result in a buffer that nothing else
/// has. The step's operands do not change.
void run_control_flow(const Program& program, std::size_t s, Run& run);

}  // namespace lt::runtime
