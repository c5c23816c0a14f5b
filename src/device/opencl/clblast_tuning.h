#pragma once

// CLBlast picks its kernels' parameters from a table of devices, and the host may override them.
// They decide which of its calls are safe.

#include <cstddef>
#include <cstdint>

#include "device/opencl/api.h"

namespace lt::opencl {

struct ClblastTuning {
  /// CLBlast's direct kernel reads the matrices as they lie. Its indirect one, for large products,
  /// works on padded copies.
  bool is_indirect(std::int64_t m, std::int64_t n, std::int64_t k) const;

  std::size_t indirect_size;  ///< The side of the smallest cube that the indirect kernel takes.
  /// Before 1.6.3, the variant GEMMK=1 is launched with the two sides of its tile swapped. Unless
  /// the tile is square, it then reads and writes out of bounds.
  bool indirect_overruns;
  std::size_t largest_group;  ///< Among all the kernels of a product.
};

ClblastTuning clblast_tuning(cl_device_id device, int type);

}  // namespace lt::opencl
