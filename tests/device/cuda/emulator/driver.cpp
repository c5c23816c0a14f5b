// The driver API: one GPU, with its memory, streams, graphs and modules.

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "device/cuda/emulator/emulator.h"

using Work = std::vector<std::function<void()>>;

struct CUctx_st {};
struct CUstream_st {
  bool is_blocking;
  Work queued{};
  std::optional<Work> captured{};
};
struct CUgraph_st {
  Work work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUfunc_st {
  std::shared_ptr<lt::emulator::Kernel> kernel;
};
struct CUmod_st : CUfunc_st {};

namespace lt::emulator {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{4} << 30U;

struct Gpu {
  std::recursive_mutex mutex;
  CUctx_st context;
  std::vector<CUstream> streams;
  std::map<CUdeviceptr, std::vector<std::byte>, std::greater<>> memory;
  /// No process has addresses up here, and none is used twice.
  CUdeviceptr next_address = CUdeviceptr{1} << 60U;
};

Gpu& gpu() {
  static Gpu& instance = *new Gpu();
  return instance;
}

thread_local int pushed_contexts = 0;

CUresult in_context(const auto& work) {
  if (pushed_contexts == 0) return CUDA_ERROR_INVALID_CONTEXT;
  const std::scoped_lock lock(gpu().mutex);
  work();
  return CUDA_SUCCESS;
}

std::byte* find(CUdeviceptr address, std::size_t bytes) {
  const auto block = gpu().memory.lower_bound(address);
  if (block == gpu().memory.end() || address + bytes > block->first + block->second.size())
    return nullptr;
  return block->second.data() + (address - block->first);
}

void drain(CUstream stream) {
  require(!stream->captured, "nothing waits for a stream while it captures");
  for (const auto& work : std::exchange(stream->queued, {})) work();
}

}  // namespace

Counters* lt_emulator_counters() {
  static Counters counters{};
  return &counters;
}

void require(bool holds, const char* rule) {
  if (holds) return;
  std::cerr << "The CUDA emulator needs this to hold: " << rule << "\n";
  std::abort();
}

void* real_symbol(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  require(handle != nullptr, "the toolkit is where it was for the build");
  return dlsym(handle, name);
}

void* on_host(CUdeviceptr address, std::size_t bytes) {
  void* data = find(address, bytes);
  require(data != nullptr, "the device uses only memory that is allocated");
  return data;
}

CUresult enqueue(CUstream stream, std::function<void()> work) {
  return in_context(
      [&] { (stream->captured ? *stream->captured : stream->queued).push_back(std::move(work)); });
}

}  // namespace lt::emulator

using namespace lt::emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter)

CUresult cuInit(unsigned) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == '\0' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

// The real NVRTC asks any driver that it finds for this, to share its cache.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuGetErrorName(CUresult code, const char** name) {
  *name = code == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = 0;
  return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::strncpy(name, "An emulator on the CPU", length);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 132; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = 1; break;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) {
  *bytes = kMemoryBytes;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  *context = &gpu().context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (context != &gpu().context) return CUDA_ERROR_INVALID_CONTEXT;
  ++pushed_contexts;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = &gpu().context;
  return in_context([] { --pushed_contexts; });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context(
      [&] { *stream = gpu().streams.emplace_back(new CUstream_st{flags == CU_STREAM_DEFAULT}); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context([&] {
    for (CUstream each : gpu().streams) {
      if (stream == nullptr ? each->is_blocking : each == stream) drain(each);
    }
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return in_context([&] {
    require(!stream->is_blocking, "a capture leaves the host program's default stream usable");
    require(!stream->captured, "a stream captures one graph at a time");
    stream->captured.emplace();
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context(
      [&] { *graph = new CUgraph_st{std::exchange(stream->captured, {}).value_or(Work())}; });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return in_context([&] { *executable = new CUgraphExec_st{*graph}; });
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return in_context([&] {
    ++lt_emulator_counters()->graph_launches;
    for (const auto& work : graph->work) enqueue(stream, work);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return in_context([&] { delete graph; });
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return in_context([&] { delete graph; });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  *pool = nullptr;
  const bool is_valid = properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                        properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  return is_valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void*) { return CUDA_SUCCESS; }

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool,
                                 CUstream stream) {
  return cuMemAllocAsync(address, bytes, stream);
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  return in_context([&] {
    require(!stream->captured, "a graph owns no memory");
    *address =
        std::exchange(gpu().next_address, (gpu().next_address + bytes + 1024) & ~CUdeviceptr{511});
    gpu().memory[*address].assign(bytes, std::byte{0xff});
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return enqueue(stream,
                 [=] { require(gpu().memory.erase(address) == 1, "memory is freed once"); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return enqueue(stream, [=, staged = std::string(static_cast<const char*>(from), bytes)] {
    std::memcpy(on_host(to, bytes), staged.data(), bytes);
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return enqueue(stream, [=] { std::memcpy(to, on_host(from, bytes), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  require(to + bytes <= from || from + bytes <= to, "the two sides of a copy do not overlap");
  return enqueue(stream, [=] { std::memcpy(on_host(to, bytes), on_host(from, bytes), bytes); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address) {
  const std::scoped_lock lock(gpu().mutex);
  if (find(address, 1) == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *static_cast<int*>(value) = which == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? CU_MEMORYTYPE_DEVICE : 0;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context([&] { *module = new CUmod_st{{std::make_shared<Kernel>(image)}}; });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context([&] { delete module; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = module;
  return std::string_view(name) == "run" ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  if (which != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return CUDA_ERROR_INVALID_VALUE;
  return in_context([&] { *value = function->kernel->most_threads(); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned, CUstream stream, void** arguments, void**) {
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 ||
      std::cmp_greater(threads, function->kernel->most_threads()))
    return CUDA_ERROR_INVALID_VALUE;
  std::vector<std::uint64_t> words;
  for (const void* argument : std::span(arguments, function->kernel->parameter_count()))
    words.push_back(*static_cast<const std::uint64_t*>(argument));
  return in_context([&] {
    if (!stream->captured) ++lt_emulator_counters()->kernel_launches;
    enqueue(stream, [=, loaded = std::weak_ptr(function->kernel)] {
      require(!loaded.expired(), "a module stays loaded until its kernels have run");
      loaded.lock()->run(blocks, threads, words);
    });
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
