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
  std::string identity;  ///< Differs wherever binaries might.
  std::size_t memory_bytes;
  std::size_t most_buffer_bytes;
  std::size_t most_group_size;  ///< A kernel may have a lower limit of its own.
  int most_arguments;           ///< Of eight bytes each.
  int compute_units;
};

struct DeviceList {
  std::vector<Hardware> devices;  ///< GPUs first.
  std::string diagnostics;        ///< Why there are no more.
};

DeviceList list_devices();

}  // namespace lt::opencl
