#pragma once

#include <vector>

#include "device/driver.h"
#include "ir/plan/plan.h"

namespace lt::runtime {

/// For each parameter of the plan, everywhere that it is read, in bodies too.
std::vector<std::vector<device::ConstantUse>> uses_of_parameters(const ir::Plan& plan);

}  // namespace lt::runtime
