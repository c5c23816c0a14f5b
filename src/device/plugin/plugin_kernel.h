#pragma once

#include <optional>

#include "device/plugin/plugin_device.h"

namespace lt::device {

/// Empty for one that the driver interface does not have.
std::optional<lt_primitive_kind> primitive_kind(ir::Op op);

std::unique_ptr<Executable> compile_for_plugin(const PluginDevice& device,
                                               const ir::Kernel& kernel);

}  // namespace lt::device
