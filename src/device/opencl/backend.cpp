#include "device/opencl/backend.h"

#include <array>
#include <mutex>
#include <utility>

#include "device/gpu/runtime/exit.h"
#include "device/opencl/blas.h"
#include "device/opencl/host/signals.h"

namespace lt::opencl {
namespace {

constexpr std::size_t kMostStagedBytes = std::size_t{1} << 20U;

OwnedContext make_context(const Hardware& hardware) {
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(hardware.platform), 0};
  cl_int code = CL_SUCCESS;
  cl_context context = clCreateContext(properties.data(), 1, &hardware.id, nullptr, nullptr, &code);
  check(code, "clCreateContext");
  return OwnedContext(context);
}

OwnedQueue make_queue(cl_context context, cl_device_id device) {
  cl_int code = CL_SUCCESS;
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
  check(code, "clCreateCommandQueue");
  return OwnedQueue(queue);
}

cl_int set_argument(cl_kernel kernel, cl_uint position, const gpu::Argument& argument) {
  if (const auto* number = std::get_if<std::int64_t>(&argument))
    return clSetKernelArg(kernel, position, sizeof *number, number);
  const lt_buffer* buffer = std::get<const lt_buffer*>(argument);
  cl_mem memory = buffer == nullptr ? nullptr : as_cl(buffer->memory);
  return clSetKernelArg(kernel, position, sizeof(cl_mem), static_cast<const void*>(&memory));
}

struct Module final : gpu::Module {
  cl_int build(const Hardware& hardware) {
    device = hardware.id;
    gpu::renew_exit_handler();
    cl_int code =
        clBuildProgram(program.get(), 1, &device, hardware.options.c_str(), nullptr, nullptr);
    gpu::renew_exit_handler();
    if (code == CL_SUCCESS) kernel.reset(clCreateKernel(program.get(), "run", &code));
    return code;
  }

  std::size_t group_limit() const override {
    std::size_t limit = 0;
    check(clGetKernelWorkGroupInfo(kernel.get(), device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit,
                                   &limit, nullptr),
          "clGetKernelWorkGroupInfo");
    return limit;
  }

  std::string binary() const override {
    const SignalHandlerGuard guard;  // PoCL compiles the kernel for this.
    std::size_t size = 0;
    if (clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) !=
        CL_SUCCESS)
      return {};
    std::string bytes(size, '\0');
    char* target = bytes.data();
    if (clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof target,
                         static_cast<void*>(&target), nullptr) != CL_SUCCESS)
      return {};
    return bytes;
  }

  cl_device_id device = nullptr;
  OwnedProgram program;
  OwnedKernel kernel;
  std::mutex mutex;  ///< Held from setting the arguments until the kernel is queued.
  bool has_run = false;
};

}  // namespace

Backend::Backend(Hardware hardware)
    : hardware_(std::move(hardware)),
      context_(make_context(hardware_)),
      queue_(make_queue(context_.get(), hardware_.id)) {
  // LLVM installs its signal handlers once, at the latest for the first source that it reads. That
  // must happen here, where they are removed at once, and not on a thread of the implementation.
  Backend::build("__kernel void run(__global int* unused) {}");
}

gpu::Memory Backend::allocate(std::size_t bytes) {
  cl_int code = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &code);
  check(code == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code, "clCreateBuffer");
  return memory;
}

void Backend::free(gpu::Memory memory) noexcept { clReleaseMemObject(as_cl(memory)); }

void Backend::upload(gpu::Memory to, const void* from, std::size_t bytes) {
  // `from` is valid only during the call. A blocking write would wait for all that is queued, so a
  // small upload goes through a staging buffer.
  if (bytes > kMostStagedBytes) {
    return check(
        clEnqueueWriteBuffer(queue_.get(), as_cl(to), CL_TRUE, 0, bytes, from, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
  }
  cl_int code = CL_SUCCESS;
  const OwnedMemory staged(clCreateBuffer(context_.get(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                          bytes, const_cast<void*>(from), &code));
  check(code, "clCreateBuffer");
  copy(to, staged.get(), 0, bytes);
}

void Backend::download(void* to, gpu::Memory from, std::size_t offset, std::size_t bytes) {
  check(clEnqueueReadBuffer(queue_.get(), as_cl(from), CL_FALSE, offset, bytes, to, 0, nullptr,
                            nullptr),
        "clEnqueueReadBuffer");
}

void Backend::copy(gpu::Memory to, gpu::Memory from, std::size_t offset, std::size_t bytes) {
  check(clEnqueueCopyBuffer(queue_.get(), as_cl(from), as_cl(to), offset, 0, bytes, 0, nullptr,
                            nullptr),
        "clEnqueueCopyBuffer");
}

void Backend::synchronize() { check(clFinish(queue_.get()), "clFinish"); }

std::shared_ptr<gpu::Module> Backend::build(const std::string& text) {
  const SignalHandlerGuard guard;
  auto module = std::make_shared<Module>();
  const char* start = text.c_str();
  cl_int code = CL_SUCCESS;
  module->program.reset(clCreateProgramWithSource(context_.get(), 1, &start, nullptr, &code));
  check(code, "clCreateProgramWithSource");
  code = module->build(hardware_);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    throw Failure(cat("clBuildProgram failed with ", error_name(code), ": ",
                      query_text(clGetProgramBuildInfo, module->program.get(), hardware_.id,
                                 CL_PROGRAM_BUILD_LOG)));
  }
  check(code, "building a kernel");
  return module;
}

std::shared_ptr<gpu::Module> Backend::load(const std::string& binary) {
  const SignalHandlerGuard guard;
  auto module = std::make_shared<Module>();
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int code = CL_SUCCESS;
  module->program.reset(
      clCreateProgramWithBinary(context_.get(), 1, &hardware_.id, &size, &bytes, nullptr, &code));
  return code == CL_SUCCESS && module->build(hardware_) == CL_SUCCESS ? module : nullptr;
}

void Backend::launch(const std::shared_ptr<gpu::Module>& module, const gpu::Grid& grid,
                     const gpu::Arguments& arguments) {
  auto& own = static_cast<Module&>(*module);
  const std::scoped_lock lock(own.mutex);
  // An implementation may finish compiling a kernel only when it first runs.
  if (!own.has_run) gpu::require_compiler();
  own.has_run = true;
  cl_kernel kernel = own.kernel.get();
  check(set_argument(kernel, 0, grid.first_group), "clSetKernelArg");
  for (cl_uint i = 0; i < arguments.size(); ++i)
    check(set_argument(kernel, i + 1, arguments[i]), "clSetKernelArg");
  const std::size_t local = grid.group_size;
  const std::size_t global = grid.groups * local;
  check(clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &global, &local, 0, nullptr,
                               nullptr),
        "clEnqueueNDRangeKernel");
}

bool Backend::multiply(gpu::Device& device, const gpu::Matmul& matmul) {
  return multiply_with_clblast({&device, hardware_.id, queue_.get()}, matmul);
}

}  // namespace lt::opencl
