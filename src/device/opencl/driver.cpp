// The OpenCL plug-in's entry point.

#include "device/gpu/driver_table.h"
#include "device/gpu/runtime/settings.h"
#include "device/opencl/backend.h"
#include "device/opencl/host/signals.h"

namespace lt::opencl {
namespace {

const DeviceList& device_list() {
  // Never destroyed: the host's threads may outlive this library's static objects.
  static const DeviceList& once = *new DeviceList(list_devices());
  return once;
}

struct Platform {
  static constexpr const char* kName = "opencl";
  static constexpr bool kSharesMemory = false;

  static int count_devices(std::string& remark) {
    remark = device_list().diagnostics;
    return static_cast<int>(device_list().devices.size());
  }

  static lt_device* open(int index) {
    Hardware hardware = device_list().devices[index];
    hardware.has_f64 = gpu::is_switched_on("LT_OPENCL_F64") && hardware.has_f64;
    const std::filesystem::path cache = gpu::cache_folder(kName, "LT_OPENCL_CACHE");
    return with_signal_guards(
        [&] { return new lt_device(std::make_unique<Backend>(hardware), cache); });
  }
};

}  // namespace
}  // namespace lt::opencl

const lt_driver* lt_get_driver() { return lt::gpu::DriverTable<lt::opencl::Platform>::get(); }
