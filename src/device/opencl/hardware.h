#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/gpu/runtime/backend.h"
#include "device/opencl/api.h"

namespace lt::opencl {

/// What OpenCL says about a device.
struct Hardware : gpu::Hardware {
  cl_platform_id platform;
  cl_device_id id;
  bool is_gpu;
  std::string options;  ///< For its compiler.
};

struct DeviceList {
  std::vector<Hardware> devices;  ///< GPUs first.
  std::string diagnostics;        ///< Why any platforms or devices were left out.
};

DeviceList list_devices();

}  // namespace lt::opencl
