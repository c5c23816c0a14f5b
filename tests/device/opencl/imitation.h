#pragma once

// This program defines some of OpenCL's functions itself, so the driver and CLBlast call those.
// They pass the calls on, but can add the limits of a GPU.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace lt::test {

struct Imitation {
  /// The CL_KERNEL_WORK_GROUP_SIZE of a kernel with this name and number of parameters.
  std::function<std::size_t(const std::string&, int)> group_limit = [](auto&&...) {
    return SIZE_MAX;
  };
  std::size_t most_buffer_bytes = SIZE_MAX;
  std::function<void()> before_listing_platforms = [] {};
  std::function<void()> while_building = [] {};

  std::map<std::string, int> launches;  ///< By the kernel's name. The driver's own are `run`.
  int refusals = 0;                     ///< Of launches and buffers over a limit.
};

/// For one thread at a time.
Imitation& imitation();

}  // namespace lt::test
