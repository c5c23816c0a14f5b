#pragma once

#include <lt/io.h>

#include <string>

#include "workloads.h"

namespace bench {

/// The twin of a case in peers/neighbour_cases.py. The first word of the name picks the operation,
/// and `data` gives the sizes and types: `x` and any `y` are arguments, and the rest is captured.
Call compile_neighbour(const std::string& name, const lt::NamedTensors& data);

}  // namespace bench
