#pragma once

#include <memory>

#include "device/driver.h"
#include "kernels/loop/engine.h"

namespace lt::device {

std::unique_ptr<Executable> compile_for_cpu(const ir::Kernel& kernel, kernels::EngineChoice engine);

}  // namespace lt::device
