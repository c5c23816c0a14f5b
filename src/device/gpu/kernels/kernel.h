#pragma once

#include <lt/driver.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/gpu/codegen/dialect.h"
#include "device/gpu/runtime/device.h"

/// A loop or a primitive, which may take several commands to run.
struct lt_kernel {
  lt_kernel() = default;
  lt_kernel(const lt_kernel&) = delete;
  lt_kernel& operator=(const lt_kernel&) = delete;
  virtual ~lt_kernel() = default;

  virtual void launch(lt::gpu::Device& device, const lt_launch& launch) const = 0;
};

namespace lt::gpu {

inline std::int64_t resolve(lt_number number, const lt_launch& launch) {
  return number.argument == LT_NONE ? number.value : launch.arguments[number.argument];
}

inline std::vector<std::int64_t> resolve_all(std::span<const lt_number> numbers,
                                             const lt_launch& launch) {
  std::vector<std::int64_t> values;
  values.reserve(numbers.size());
  for (const lt_number number : numbers) values.push_back(resolve(number, launch));
  return values;
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Queues whole groups with at least `items` work-items, and compiles `source` if need be.
inline void run_items(Device& device, const std::string& source, std::int64_t items,
                      const Arguments& arguments) {
  if (items == 0) return;
  const std::shared_ptr<Program> program = device.compile(source);
  device.run(*program, divide_up(items, program->group_size), arguments);
}

}  // namespace lt::gpu
