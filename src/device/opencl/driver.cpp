// The OpenCL plug-in's entry point: the `lt_driver` table of C functions. No exception may cross
// that interface, so `guarded` turns each into a result and a message.

#include <lt/driver.h>

#include <algorithm>
#include <exception>
#include <new>
#include <span>
#include <string_view>

#include "device/opencl/host/exit.h"
#include "device/opencl/host/signals.h"
#include "device/opencl/kernels/loop_kernel.h"
#include "device/opencl/kernels/primitive.h"
#include "device/opencl/text.h"

struct lt_device : lt::opencl::Device {
  using Device::Device;
};

namespace lt::opencl {
namespace {

void write_text(std::span<char> to, std::string_view text) {
  to[text.copy(to.data(), to.size() - 1)] = '\0';
}

lt_result guarded(lt_message* why, const auto& work) noexcept {
  try {
    const ExitGuard guard;
    work();
    return LT_OK;
  } catch (const Failure& failure) {
    write_text(why->text, failure.what());
    return failure.result;
  } catch (const std::bad_alloc&) {
    write_text(why->text, "the host is out of memory");
    return LT_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    write_text(why->text, error.what());
  } catch (...) {
    write_text(why->text, "the OpenCL implementation threw an exception");
  }
  return LT_FAILED;
}

const DeviceList& device_list() {
  // Never destroyed: the host's threads may outlive this library's static objects.
  static const DeviceList& once = *new DeviceList(list_devices());
  return once;
}

lt_result count_devices(std::int32_t* count, lt_message* why) {
  return guarded(why, [&] {
    *count = static_cast<std::int32_t>(device_list().devices.size());
    write_text(why->text, device_list().diagnostics);
  });
}

lt_result open(std::int32_t index, lt_device** device, lt_abilities* abilities, lt_message* why) {
  return guarded(why, [&] {
    if (index < 0 || index >= std::ssize(device_list().devices))
      throw Failure(cat("there is no device ", index));
    require_compiler();
    // Never deleted: at exit, the OpenCL implementation may be gone before this library.
    *device = with_signal_guards(
        [&] { return new lt_device(device_list().devices[index], read_settings()); });
    const Hardware& hardware = (*device)->hardware();
    write_text(abilities->description, hardware.description);
    abilities->types = ((1U << LT_F64) - 1) | (hardware.has_f64 ? 1U << LT_F64 : 0);
    abilities->index_bits = 64;
    abilities->most_buffers = std::max(16, hardware.most_arguments - kMostFixedParameters);
    abilities->most_buffer_bytes = static_cast<std::int64_t>(hardware.most_buffer_bytes);
  });
}

bool takes(lt_device* /*device*/, const lt_operation* operation, lt_message* /*why_not*/) {
  if (operation->primitive != LT_NONE) return has_primitive(operation->primitive);
  return operation->opcode >= LT_OP_CONSTANT && operation->opcode <= LT_OP_REDUCE_MAX;
}

lt_result allocate(lt_device* device, std::size_t bytes, lt_buffer** buffer, lt_message* why) {
  return guarded(why, [&] { *buffer = device->allocate(bytes).release(); });
}

void release(lt_device* device, lt_buffer* buffer) {
  // Destructors call this during exit. `ExitGuard` would pause them, only to free memory that the
  // process is about to lose.
  if (is_exiting()) return;
  const ExitGuard guard;
  device->release(buffer);
}

lt_result upload(lt_device* device, lt_buffer* to, const void* from, std::size_t bytes,
                 lt_message* why) {
  return guarded(why, [&] { device->upload(to, from, bytes); });
}

lt_result download(lt_device* device, void* to, lt_buffer* from, std::size_t offset,
                   std::size_t bytes, lt_message* why) {
  return guarded(why, [&] { device->download(to, from, offset, bytes); });
}

lt_result copy(lt_device* device, lt_buffer* to, lt_buffer* from, std::size_t offset,
               std::size_t bytes, lt_message* why) {
  return guarded(why, [&] { device->copy(to, from, offset, bytes); });
}

lt_result compile_loop(lt_device* device, const lt_loop_program* program, lt_kernel** kernel,
                       lt_message* why) {
  return guarded(why, [&] { *kernel = new LoopKernel(*device, *program); });
}

lt_result compile_primitive(lt_device* /*device*/, const lt_primitive* primitive,
                            lt_kernel** kernel, lt_message* why) {
  return guarded(why, [&] { *kernel = make_primitive(*primitive).release(); });
}

void discard(lt_device* /*device*/, lt_kernel* kernel) { delete kernel; }

lt_result launch(lt_device* device, lt_kernel* kernel, const lt_launch* launch, lt_message* why) {
  return guarded(why, [&] { kernel->launch(*device, *launch); });
}

lt_result synchronize(lt_device* device, lt_message* why) {
  return guarded(why, [&] { device->synchronize(); });
}

constexpr lt_driver kTable = {
    .struct_size = LT_STRUCT_SIZE(lt_driver, synchronize),
    .major = LT_DRIVER_MAJOR,
    .minor = LT_DRIVER_MINOR,
    .name = "opencl",
    .count_devices = count_devices,
    .open = open,
    .takes = takes,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .compile_loop = compile_loop,
    .compile_primitive = compile_primitive,
    .discard = discard,
    .launch = launch,
    .synchronize = synchronize,
    .takes_primitive = nullptr,
};

}  // namespace
}  // namespace lt::opencl

const lt_driver* lt_get_driver() { return &lt::opencl::kTable; }
