#pragma once

#include "device/plugin/plugin_device.h"

namespace lt::device {

std::unique_ptr<Executable> compile_for_plugin(const PluginDevice& device,
                                               const ir::Kernel& kernel);

}  // namespace lt::device
