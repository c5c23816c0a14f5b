#pragma once

#include <lt/error.h>

#include <string>
#include <string_view>
#include <vector>

namespace lt {

/// Where tensors live and kernels run.
class LT_API Device {
 public:
  /// The CPU.
  Device() = default;
  /// One of the names in `lt::devices()`. Throws for any other.
  explicit Device(std::string_view name, Location where = Location::current());

  const std::string& name() const { return name_; }
  bool operator==(const Device&) const = default;

 private:
  std::string name_ = "cpu";
};

/// Every device that can be used, the CPU first.
LT_API std::vector<Device> devices();

}  // namespace lt
