#include "device/opencl/runtime/device.h"

#include <algorithm>
#include <array>
#include <utility>

#include "device/opencl/codegen/dialect.h"
#include "device/opencl/host/exit.h"

namespace lt::opencl {
namespace {

/// Keeps the work-items of one command within 32 bits.
constexpr std::int64_t kMostGroups = (std::int64_t{1} << 30U) / kMostGroupSize;
constexpr std::size_t kMostStagedBytes = std::size_t{1} << 20U;

Hardware restricted(Hardware hardware, const Settings& settings) {
  hardware.has_f64 = hardware.has_f64 && settings.allows_f64;
  return hardware;
}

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

cl_int set_argument(cl_kernel kernel, cl_uint position, const Argument& argument) {
  if (const auto* number = std::get_if<std::int64_t>(&argument))
    return clSetKernelArg(kernel, position, sizeof *number, number);
  const lt_buffer* buffer = std::get<const lt_buffer*>(argument);
  cl_mem memory = buffer == nullptr ? nullptr : buffer->memory.get();
  return clSetKernelArg(kernel, position, sizeof(cl_mem), static_cast<const void*>(&memory));
}

}  // namespace

Device::Device(Hardware hardware, const Settings& settings)
    : hardware_(restricted(std::move(hardware), settings)),
      context_(make_context(hardware_)),
      queue_(make_queue(context_.get(), hardware_.id)),
      pool_(context_.get(), hardware_.memory_bytes),
      compiler_(context_.get(), hardware_, settings.cache) {
  finish_at_exit(queue());
}

Scratch Device::allocate(std::size_t bytes) {
  return retry_if_out_of_memory([&] { return pool_.take(bytes); });
}

Scratch Device::table(std::span<const std::int64_t> numbers) {
  Scratch buffer = allocate(numbers.size_bytes());
  upload(buffer.get(), numbers.data(), numbers.size_bytes());
  return buffer;
}

void Device::upload(const lt_buffer* to, const void* from, std::size_t bytes) {
  // `from` is valid only during the call. A blocking write would wait for all that is queued, so a
  // small upload goes through a staging buffer.
  if (bytes > kMostStagedBytes) {
    return retry_if_out_of_memory([&] {
      check(clEnqueueWriteBuffer(queue(), to->memory.get(), CL_TRUE, 0, bytes, from, 0, nullptr,
                                 nullptr),
            "clEnqueueWriteBuffer");
    });
  }
  const lt_buffer staged = retry_if_out_of_memory([&] {
    cl_int code = CL_SUCCESS;
    OwnedMemory memory(clCreateBuffer(context_.get(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                      bytes, const_cast<void*>(from), &code));
    check(code, "clCreateBuffer");
    return lt_buffer{std::move(memory), bytes};
  });
  copy(to, &staged, 0, bytes);
}

void Device::download(void* to, const lt_buffer* from, std::size_t offset, std::size_t bytes) {
  retry_if_out_of_memory([&] {
    check(clEnqueueReadBuffer(queue(), from->memory.get(), CL_FALSE, offset, bytes, to, 0, nullptr,
                              nullptr),
          "clEnqueueReadBuffer");
  });
}

void Device::copy(const lt_buffer* to, const lt_buffer* from, std::size_t offset,
                  std::size_t bytes) {
  retry_if_out_of_memory([&] {
    check(clEnqueueCopyBuffer(queue(), from->memory.get(), to->memory.get(), offset, 0, bytes, 0,
                              nullptr, nullptr),
          "clEnqueueCopyBuffer");
  });
}

void Device::fill(const lt_buffer* to, std::int64_t value, std::int64_t count) {
  retry_if_out_of_memory([&] {
    check(clEnqueueFillBuffer(queue(), to->memory.get(), &value, sizeof value, 0,
                              count * sizeof value, 0, nullptr, nullptr),
          "clEnqueueFillBuffer");
  });
}

void Device::run(Program& program, std::int64_t groups, const Arguments& arguments) {
  const std::scoped_lock lock(program.mutex);
  // An implementation may finish compiling a kernel only when it first runs.
  if (!program.has_run) require_compiler();
  program.has_run = true;
  cl_kernel kernel = program.kernel.get();
  for (cl_uint i = 0; i < arguments.size(); ++i)
    check(set_argument(kernel, i + 1, arguments[i]), "clSetKernelArg");
  for (std::int64_t first = 0; first < groups; first += kMostGroups) {
    check(set_argument(kernel, 0, first), "clSetKernelArg");
    const std::size_t local = program.group_size;
    const std::size_t global = std::min(groups - first, kMostGroups) * local;
    retry_if_out_of_memory([&] {
      check(
          clEnqueueNDRangeKernel(queue(), kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
    });
  }
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the queue.
void Device::synchronize() { check(clFinish(queue()), "clFinish"); }

}  // namespace lt::opencl
