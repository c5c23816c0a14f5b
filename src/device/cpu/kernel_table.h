#pragma once

// The CPU's kernels for large primitives. Each family's rows are in a file of their own, beside the
// functions that hand a launch to src/kernels.

#include <span>
#include <string>

#include "device/cpu/large_launch.h"

namespace lt::device {

struct KernelEntry {
  const ir::Primitive* primitive;
  void (*run)(const LargeLaunch&);
  /// The most that a launch allocates for itself, if it allocates at all.
  double (*working_bytes)(const LargestLaunch&) = nullptr;
  bool takes_epilogue = false;   ///< Whether `run` calls `LargeLaunch::epilogue`.
  bool widens_operands = false;  ///< Whether it reads half types where it computes in `f32`.
  /// For a composite: whether the kernel takes this case. The others run as its definition.
  bool (*suits)(const ir::Kernel&) = nullptr;
};

std::span<const KernelEntry> product_kernels();
std::span<const KernelEntry> convolution_kernels();
std::span<const KernelEntry> integer_kernels();
std::span<const KernelEntry> quantized_kernels();
std::span<const KernelEntry> selection_kernels();
std::span<const KernelEntry> linalg_kernels();

/// Null if the CPU has none.
const KernelEntry* find_kernel(ir::Op primitive);

/// As `Abilities::objection_to_kernel`.
std::string cpu_objection(const ir::Kernel& kernel);

}  // namespace lt::device
