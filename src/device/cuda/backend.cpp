#include "device/cuda/backend.h"

#include <array>
#include <vector>

#include "device/cuda/module.h"
#include "device/gpu/runtime/settings.h"

namespace lt::cuda {
namespace {

constexpr std::size_t kMostStagedBytes = std::size_t{64} << 10U;

CUdevice device_at(int ordinal) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "cuDeviceGet");
  return device;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
  return value;
}

gpu::Hardware describe(CUdevice device, const std::string& architecture) {
  if (attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0)
    throw Failure("the GPU's driver has no stream-ordered memory");
  std::array<char, 96> name{};
  check(driver().cuDeviceGetName(name.data(), name.size() - 1, device), "cuDeviceGetName");
  std::size_t bytes = 0;
  check(driver().cuDeviceTotalMem(&bytes, device), "cuDeviceTotalMem");
  return {
      .has_f64 = true,
      .description = cat(name.data(), " (", architecture, ")"),
      .identity = compiler_identity(architecture),
      .memory_bytes = bytes,
      .most_buffer_bytes = bytes,
      .most_group_size =
          static_cast<std::size_t>(attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)),
      .most_arguments = 256,  // Half of the 4 KiB that every GPU allows.
      .compute_units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
  };
}

CUcontext primary_context(CUdevice device) {
  CUcontext context = nullptr;
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  return context;
}

/// CUDA's default pool gives all that is free back to the system at each wait, and every call ends
/// in one. This one keeps it, until it holds half of the device's memory.
CUmemoryPool make_pool(CUcontext context, int ordinal, std::size_t device_bytes) {
  const ContextScope scope(context);
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  CUmemoryPool pool = nullptr;
  check(driver().cuMemPoolCreate(&pool, &properties), "cuMemPoolCreate");
  cuuint64_t kept = device_bytes / 2;
  check(driver().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept),
        "cuMemPoolSetAttribute");
  return pool;
}

}  // namespace

Backend::Backend(int ordinal)
    : ordinal_(ordinal),
      device_(device_at(ordinal)),
      architecture_(
          architecture_for((10 * attribute(device_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                           attribute(device_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))),
      hardware_(describe(device_, architecture_)),
      context_(primary_context(device_)),
      memory_(make_pool(context_, ordinal, hardware_.memory_bytes)),
      queue_(context_, gpu::is_switched_on("LT_CUDA_GRAPHS")),
      blas_(context_, queue_) {}

gpu::Memory Backend::allocate(std::size_t bytes) {
  CUdeviceptr address = 0;
  queue_.at_once([&](CUstream stream) {
    check(driver().cuMemAllocFromPoolAsync(&address, bytes, memory_, stream),
          "cuMemAllocFromPoolAsync");
  });
  return as_pointer(address);
}

void Backend::free(gpu::Memory memory) noexcept {
  const auto free_on = [&](CUstream stream) {
    driver().cuMemFreeAsync(as_address(memory), stream);
  };
  try {
    queue_.after_commands(free_on);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call meets it too.
  }
}

void Backend::check_ownership(gpu::Memory memory, std::size_t bytes) {
  const ContextScope scope(context_);
  const auto has = [](CUdeviceptr address, CUpointer_attribute which, int wanted) {
    int value = 0;
    return driver().cuPointerGetAttribute(&value, which, address) == CUDA_SUCCESS &&
           value == wanted;
  };
  // Memory that its owner has mapped in pieces is not one allocation, so only the ends are checked.
  for (const CUdeviceptr address : {as_address(memory), as_address(memory) + bytes - 1}) {
    if (!has(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_DEVICE) ||
        !has(address, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, ordinal_))
      throw Failure(cat("its ", bytes, " bytes are not all on this GPU"));
  }
}

void Backend::upload(gpu::Memory to, const void* from, std::size_t bytes) {
  // `from` is valid only during the call. CUDA has read pageable memory when it returns, but reads
  // pinned memory later. So a small upload goes through a pageable copy, and a large one waits.
  const bool is_staged = bytes <= kMostStagedBytes;
  const auto* first = static_cast<const std::byte*>(from);
  const std::vector staged(first, first + (is_staged ? bytes : 0));
  queue_.after_commands([&](CUstream stream) {
    check(
        driver().cuMemcpyHtoDAsync(as_address(to), is_staged ? staged.data() : from, bytes, stream),
        "cuMemcpyHtoDAsync");
  });
  if (!is_staged) synchronize();
}

void Backend::download(void* to, gpu::Memory from, std::size_t offset, std::size_t bytes) {
  queue_.after_commands([&](CUstream stream) {
    check(driver().cuMemcpyDtoHAsync(to, as_address(from) + offset, bytes, stream),
          "cuMemcpyDtoHAsync");
  });
}

void Backend::copy(gpu::Memory to, gpu::Memory from, std::size_t offset, std::size_t bytes) {
  queue_.after_commands([&](CUstream stream) {
    check(driver().cuMemcpyDtoDAsync(as_address(to), as_address(from) + offset, bytes, stream),
          "cuMemcpyDtoDAsync");
  });
}

void Backend::synchronize() {
  queue_.after_commands(
      [](CUstream stream) { check(driver().cuStreamSynchronize(stream), "cuStreamSynchronize"); });
}

std::shared_ptr<gpu::Module> Backend::build(const std::string& text) {
  return std::make_shared<Module>(context_, compile(text, architecture_));
}

std::shared_ptr<gpu::Module> Backend::load(const std::string& binary) {
  try {
    return std::make_shared<Module>(context_, binary);
  } catch (const Failure&) {
    return nullptr;
  }
}

void Backend::launch(const std::shared_ptr<gpu::Module>& module, const gpu::Grid& grid,
                     const gpu::Arguments& arguments) {
  Command command{std::static_pointer_cast<const Module>(module), {}};
  command.words.reserve(3 + arguments.size());
  for (const std::int64_t word : {grid.groups, std::int64_t{grid.group_size}, grid.first_group})
    command.words.push_back(word);
  for (const gpu::Argument& argument : arguments) {
    if (const auto* buffer = std::get_if<const lt_buffer*>(&argument)) {
      command.words.push_back(*buffer == nullptr ? 0 : as_address((*buffer)->memory));
    } else {
      command.words.push_back(std::get<std::int64_t>(argument));
    }
  }
  queue_.add(std::move(command));
}

}  // namespace lt::cuda
