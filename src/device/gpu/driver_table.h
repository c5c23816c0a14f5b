#pragma once

// A plug-in's `lt_driver` table of C functions. No exception may cross that interface, so `guarded`
// turns each into a result and a message.

#include <lt/driver.h>

#include <algorithm>
#include <exception>
#include <new>
#include <span>
#include <string>
#include <string_view>

#include "device/gpu/kernels/loop_kernel.h"
#include "device/gpu/kernels/primitive.h"
#include "device/gpu/runtime/exit.h"
#include "device/gpu/text.h"

struct lt_device : lt::gpu::Device {
  using Device::Device;
};

namespace lt::gpu {

/// `Platform` has these static members:
///
///   kName                   the driver's name
///   kSharesMemory           whether a `Memory` is an address that other libraries can use
///   count_devices(remark)   how many there are. The string may say why there are no more
///   open(index)             a `new lt_device`
template <class Platform>
class DriverTable {
 public:
  static const lt_driver* get() {
    static constexpr lt_driver kTable = {
        .struct_size = LT_STRUCT_SIZE(lt_driver, address_of),
        .major = LT_DRIVER_MAJOR,
        .minor = LT_DRIVER_MINOR,
        .name = Platform::kName,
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
        .takes_primitive = takes_primitive,
        .wrap = Platform::kSharesMemory ? wrap : nullptr,
        .address_of = Platform::kSharesMemory ? address_of : nullptr,
    };
    return &kTable;
  }

 private:
  static void write_text(std::span<char> to, std::string_view text) {
    to[text.copy(to.data(), to.size() - 1)] = '\0';
  }

  static lt_result guarded(lt_message* why, const auto& work) noexcept {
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
      write_text(why->text, "one of the device's libraries threw an exception");
    }
    return LT_FAILED;
  }

  static lt_result count_devices(std::int32_t* count, lt_message* why) {
    return guarded(why, [&] {
      std::string remark;
      *count = Platform::count_devices(remark);
      write_text(why->text, remark);
    });
  }

  static lt_result open(std::int32_t index, lt_device** device, lt_abilities* abilities,
                        lt_message* why) {
    return guarded(why, [&] {
      std::string remark;
      if (index < 0 || index >= Platform::count_devices(remark))
        throw Failure(cat("there is no device ", index));
      require_compiler();
      // Never deleted: at exit, the device's libraries may be gone before this one.
      *device = Platform::open(index);
      const Hardware& hardware = (*device)->hardware();
      write_text(abilities->description, hardware.description);
      abilities->types = ((1U << LT_F64) - 1) | (hardware.has_f64 ? 1U << LT_F64 : 0);
      abilities->index_bits = 64;
      abilities->most_buffers = std::max(16, hardware.most_arguments - kMostFixedParameters);
      abilities->most_buffer_bytes = static_cast<std::int64_t>(hardware.most_buffer_bytes);
    });
  }

  static bool takes(lt_device* /*device*/, const lt_operation* operation, lt_message* /*why_not*/) {
    return operation->opcode >= LT_OP_CONSTANT && operation->opcode <= LT_OP_REDUCE_MAX;
  }

  static bool takes_primitive(lt_device* /*device*/, const lt_primitive* primitive,
                              lt_message* why_not) {
    const std::optional<std::string_view> objection = objection_to(*primitive);
    if (objection) write_text(why_not->text, *objection);
    return !objection;
  }

  static lt_result allocate(lt_device* device, std::size_t bytes, lt_buffer** buffer,
                            lt_message* why) {
    return guarded(why, [&] { *buffer = device->allocate(bytes).release(); });
  }

  static lt_result wrap(lt_device* device, void* address, std::size_t bytes, lt_buffer** buffer,
                        lt_message* why) {
    return guarded(why, [&] { *buffer = device->wrap(address, bytes); });
  }

  static void* address_of(lt_device* /*device*/, lt_buffer* buffer) { return buffer->memory; }

  static void release(lt_device* device, lt_buffer* buffer) {
    // Destructors call this during exit. `ExitGuard` would pause them, only to free memory that the
    // process is about to lose.
    if (is_exiting()) return;
    const ExitGuard guard;
    device->release(buffer);
  }

  static lt_result upload(lt_device* device, lt_buffer* to, const void* from, std::size_t bytes,
                          lt_message* why) {
    return guarded(why, [&] { device->upload(to, from, bytes); });
  }

  static lt_result download(lt_device* device, void* to, lt_buffer* from, std::size_t offset,
                            std::size_t bytes, lt_message* why) {
    return guarded(why, [&] { device->download(to, from, offset, bytes); });
  }

  static lt_result copy(lt_device* device, lt_buffer* to, lt_buffer* from, std::size_t offset,
                        std::size_t bytes, lt_message* why) {
    return guarded(why, [&] { device->copy(to, from, offset, bytes); });
  }

  static lt_result compile_loop(lt_device* device, const lt_loop_program* program,
                                lt_kernel** kernel, lt_message* why) {
    return guarded(why, [&] {
      auto loop = std::make_unique<LoopKernel>(*program);
      loop->compile(*device);
      *kernel = loop.release();
    });
  }

  static lt_result compile_primitive(lt_device* /*device*/, const lt_primitive* primitive,
                                     lt_kernel** kernel, lt_message* why) {
    return guarded(why, [&] { *kernel = make_primitive(*primitive).release(); });
  }

  static void discard(lt_device* /*device*/, lt_kernel* kernel) { delete kernel; }

  static lt_result launch(lt_device* device, lt_kernel* kernel, const lt_launch* launch,
                          lt_message* why) {
    return guarded(why, [&] { kernel->launch(*device, *launch); });
  }

  static lt_result synchronize(lt_device* device, lt_message* why) {
    return guarded(why, [&] { device->synchronize(); });
  }
};

}  // namespace lt::gpu
