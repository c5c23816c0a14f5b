#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/opencl/runtime/api.h"

namespace lt::opencl {

/// What OpenCL says about a device.
struct Hardware {
  cl_platform_id platform;
  cl_device_id id;
  bool is_gpu;
  bool has_f64;
  bool divides_exactly;
  std::string description;
  std::string identity;  ///< Part of the binary cache's key: the device and its driver.
  std::size_t memory_bytes;
  std::size_t most_buffer_bytes;
  std::size_t most_group_size;  ///< A kernel may have a lower limit of its own.
  int most_arguments;           ///< How many 8-byte parameters a kernel may have.
  int compute_units;
};

struct DeviceList {
  std::vector<Hardware> devices;  ///< GPUs first.
  std::string diagnostics;        ///< Why any platforms or devices were left out.
};

DeviceList list_devices();

}  // namespace lt::opencl
