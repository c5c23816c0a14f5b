#include "device/opencl/hardware.h"

#include <algorithm>
#include <array>

#include "device/gpu/runtime/exit.h"
#include "device/opencl/host/pocl.h"
#include "device/opencl/host/signals.h"

namespace lt::opencl {
namespace {

/// Returns a property of the device, or 0 if the query fails.
template <class T>
T property(cl_device_id id, cl_device_info name) {
  T value{};
  return clGetDeviceInfo(id, name, sizeof value, &value, nullptr) == CL_SUCCESS ? value : T{};
}

std::string text(cl_device_id id, cl_device_info name) {
  return query_text(clGetDeviceInfo, id, name);
}

/// Returns why the plug-in cannot use a device, or an empty string if it can.
std::string why_unsupported(cl_device_id id) {
  const std::string version = text(id, CL_DEVICE_OPENCL_C_VERSION);
  if (version.starts_with("OpenCL C 1.0") || version.starts_with("OpenCL C 1.1"))
    return "is older than OpenCL 1.2";
  if (property<cl_bool>(id, CL_DEVICE_AVAILABLE) == CL_FALSE) return "is not available";
  if (property<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "has no compiler";
  if (property<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "is big-endian";
  if (text(id, CL_DEVICE_PROFILE) != "FULL_PROFILE" &&
      text(id, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") == std::string::npos)
    return "has no 64-bit integers";
  return {};
}

std::size_t most_group_size(cl_device_id id) {
  // There is a limit for each dimension too, and groups here have only the first.
  using Sizes = std::array<std::size_t, 16>;
  return std::max<std::size_t>(1, std::min(property<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                           property<Sizes>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES)[0]));
}

Hardware describe(cl_platform_id platform, cl_device_id id) {
  const auto about_platform = [&](cl_platform_info name) {
    return query_text(clGetPlatformInfo, platform, name);
  };
  const std::string description =
      cat(text(id, CL_DEVICE_NAME), " (", about_platform(CL_PLATFORM_NAME), ", ",
          text(id, CL_DRIVER_VERSION), ")");
  const bool divides_exactly = (property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) &
                                CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  const std::string options =
      cat("-cl-std=CL1.2 -w", divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  const gpu::Hardware common = {
      .has_f64 = text(id, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
      .description = description,
      .identity =
          cat(description, "\n", text(id, CL_DEVICE_VENDOR), "\n", text(id, CL_DEVICE_VERSION),
              "\n", about_platform(CL_PLATFORM_VERSION), "\n", options),
      .memory_bytes = property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
      .most_buffer_bytes = property<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .most_group_size = most_group_size(id),
      .most_arguments = static_cast<int>(
          std::min<std::size_t>(property<std::size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE) / 8, 256)),
      .compute_units = static_cast<int>(property<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS)),
  };
  const bool is_gpu = (property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  return {common, platform, id, is_gpu, options};
}

/// Lists platforms or devices. That is what loads and starts an implementation, so the process is
/// guarded against its side effects.
template <class Handle>
cl_int discover(std::vector<Handle>& handles, auto query, auto... subject) {
  const HwlocVariableGuard guard;
  gpu::renew_exit_handler();
  const cl_int code = with_signal_guards([&] { return query_list(handles, query, subject...); });
  gpu::renew_exit_handler();
  return code;
}

}  // namespace

DeviceList list_devices() {
  DeviceList list;
  const auto add_diagnostic = [&](const std::string& next) {
    list.diagnostics += (list.diagnostics.empty() ? "" : "; ") + next;
  };
  std::vector<cl_platform_id> platforms;
  if (const cl_int code = discover(platforms, clGetPlatformIDs); platforms.empty())
    add_diagnostic(cat("no OpenCL platform is installed (", error_name(code), ")"));
  for (cl_platform_id platform : platforms) {
    const std::string name = query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    if (name == "Portable Computing Language" && !has_threads_for_pocl()) {
      add_diagnostic("the process may not start the threads that PoCL needs");
      continue;
    }
    std::vector<cl_device_id> ids;
    if (const cl_int code = discover(ids, clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
        ids.empty())
      add_diagnostic(cat(name, " has no device (", error_name(code), ")"));
    for (cl_device_id id : ids) {
      if (const std::string why = why_unsupported(id); why.empty()) {
        list.devices.push_back(describe(platform, id));
      } else {
        add_diagnostic(cat(text(id, CL_DEVICE_NAME), " ", why));
      }
    }
  }
  // GPUs first, and otherwise as found.
  auto first_other = list.devices.begin();
  for (auto device = first_other; device != list.devices.end(); ++device) {
    if (device->is_gpu) std::rotate(first_other++, device, device + 1);
  }
  return list;
}

}  // namespace lt::opencl
