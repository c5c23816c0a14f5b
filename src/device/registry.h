#pragma once

// The plug-ins that the process has loaded, and the devices that it has opened. Both are for good.

#include <string>
#include <vector>

#include "device/driver.h"

namespace lt::device {

/// Loads the driver and opens the device if need be.
ir::DeviceId find_device(std::string_view name);

/// Any device but the CPU, whose driver depends on the engine.
const Driver& accelerator(ir::DeviceId id);
std::string description_of(ir::DeviceId id);

/// These two give the names of devices.
std::vector<std::string> load_driver(const std::string& path);
/// Passes over the drivers that cannot be used.
std::vector<std::string> load_all_drivers();

void add_driver_folder(const char* folder);

/// In use on all accelerators.
std::int64_t accelerator_bytes();

/// For the child of a `fork`, which lacks the threads that a driver may have started. If any driver
/// is loaded, using a device throws from now on, and no driver is called.
void disown_drivers();

}  // namespace lt::device
