#pragma once

#include "device/gpu/kernels/products/matmul.h"
#include "device/opencl/api.h"

namespace lt::opencl {

struct BlasTarget {
  gpu::Device* device;
  cl_device_id id;
  cl_command_queue queue;
};

/// Returns false if CLBlast cannot take the types, the layouts or the sizes, or does not work on
/// the device. The result is then still to be written.
bool multiply_with_clblast(const BlasTarget& target, const gpu::Matmul& p);

}  // namespace lt::opencl
