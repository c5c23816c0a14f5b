// The CUDA plug-in's entry point.

#include "device/cuda/backend.h"
#include "device/gpu/driver_table.h"
#include "device/gpu/runtime/settings.h"

namespace lt::cuda {
namespace {

int count_gpus() {
  const CUresult code = driver().cuInit(0);
  if (code == CUDA_ERROR_NO_DEVICE) throw Failure("NVIDIA's driver is installed, but finds no GPU");
  check(code, "cuInit");
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "cuDriverGetVersion");
  if (version / 1000 < kMajorVersion) {
    throw Failure(cat("NVIDIA's driver is for CUDA ", version / 1000,
                      ", and this plug-in needs one for CUDA ", kMajorVersion));
  }
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "cuDeviceGetCount");
  return count;
}

struct Platform {
  static constexpr const char* kName = "cuda";
  static constexpr bool kSharesMemory = true;

  static int count_devices(std::string& remark) {
    try {
      return count_gpus();
    } catch (const Failure& failure) {
      remark = failure.what();
      return 0;
    }
  }

  static lt_device* open(int index) {
    const std::filesystem::path cache = gpu::cache_folder(kName, "LT_CUDA_CACHE");
    return new lt_device(std::make_unique<Backend>(index), cache);
  }
};

}  // namespace
}  // namespace lt::cuda

const lt_driver* lt_get_driver() { return lt::gpu::DriverTable<lt::cuda::Platform>::get(); }
