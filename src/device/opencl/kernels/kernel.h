#pragma once

#include <lt/driver.h>

#include <cstdint>

#include "device/opencl/codegen/dialect.h"
#include "device/opencl/runtime/device.h"

/// A loop or a primitive, which may take several commands to run.
struct lt_kernel {
  lt_kernel() = default;
  lt_kernel(const lt_kernel&) = delete;
  lt_kernel& operator=(const lt_kernel&) = delete;
  virtual ~lt_kernel() = default;

  virtual void launch(lt::opencl::Device& device, const lt_launch& launch) const = 0;
};

namespace lt::opencl {

inline std::int64_t resolve(lt_number number, const lt_launch& launch) {
  return number.argument == LT_NONE ? number.value : launch.arguments[number.argument];
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

constexpr std::int64_t groups_for(std::int64_t items) { return divide_up(items, kGroupSize); }

}  // namespace lt::opencl
