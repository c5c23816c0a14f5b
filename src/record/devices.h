#pragma once

// Between the public `Device`, the numbers that graphs use, and the drivers.

#include <lt/device.h>

#include "device/driver.h"
#include "ir/size/layout.h"

namespace lt::record {

ir::DeviceId id_of(const Device& device);
Device device_of(ir::DeviceId id);
const device::Driver& driver_of(ir::DeviceId id);

/// Fails unless tensors on the device can share memory with the host program.
void require_sharing(ir::DeviceId id);
/// A buffer over so many bytes of the host program's memory on that device.
device::BufferRef borrow(ir::DeviceId id, std::shared_ptr<std::byte> memory, std::int64_t bytes,
                         device::Ownership ownership);

/// As `set_strict` has left it.
bool is_strict();

/// The layout in numbers. Sizes from data are evaluated.
device::Region region_of(const ir::Layout& layout, DType dtype);

/// Copies some elements into the host's memory, and waits for them.
void read_region(const device::Buffer& from, const device::Region& region, std::span<std::byte> to);

/// Some elements in a buffer of their own, on any device.
device::BufferRef copy_to(ir::DeviceId target, const device::Buffer& from,
                          const device::Region& region);

}  // namespace lt::record
