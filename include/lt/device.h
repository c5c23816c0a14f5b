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
  /// "cpu", "opencl:1", or "opencl" for "opencl:0". Loads the driver of that name if need be.
  /// Throws, and says why, if there is no such device.
  explicit Device(std::string_view name, Location where = Location::current());

  const std::string& name() const { return name_; }
  /// What its driver calls the hardware.
  std::string description() const;
  bool operator==(const Device&) const = default;

 private:
  std::string name_ = "cpu";
};

/// Every device that can be used, the CPU first. Loads every driver that it finds.
LT_API std::vector<Device> devices();

/// Loads the driver in a shared library for the rest of the process, and returns its devices. A
/// bare file name is refused: it would be looked for in places that the caller has not named.
LT_API std::vector<Device> load_driver(const std::string& path,
                                       Location where = Location::current());

/// Whether it is an error, in lazy code and in later compiles, for an operation to fall back from
/// its device to the CPU.
LT_API void set_strict(bool strict);

namespace detail {
/// Tells a static library where it has been installed. The CMake package defines the macro.
LT_API bool add_driver_folder(const char* folder) noexcept;
#ifdef LT_INSTALLED_DRIVERS
inline const bool installed_drivers_known = add_driver_folder(LT_INSTALLED_DRIVERS);
#endif
}  // namespace detail

}  // namespace lt
