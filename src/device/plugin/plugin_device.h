#pragma once

// An open device of a plug-in, with its errors as exceptions and its buffers as objects.

#include <lt/driver.h>
#include <lt/error.h>

#include <atomic>
#include <string>

#include "device/driver.h"
#include "device/plugin/library.h"

namespace lt::device {

/// Set only in the child of a `fork`, while it has one thread.
inline bool drivers_are_inherited = false;

inline void require_own_drivers() {
  if (drivers_are_inherited)
    throw Error(ErrorKind::device,
                "only the CPU can be used in a process that was forked after a driver was loaded");
}

struct PluginDevice {
  /// Calls one of the table's functions, and throws if it fails.
  template <class Function, class... Arguments>
  void call(const char* action, Function* function, Arguments... arguments) const {
    require_own_drivers();
    lt_message why;
    why.text[0] = '\0';
    const lt_result result = function(handle, arguments..., &why);
    if (result != LT_OK) fail(action, result, text_of(why));
  }

  [[noreturn]] void fail(const std::string& action, lt_result result,
                         const std::string& reason) const {
    const bool full = result == LT_OUT_OF_MEMORY;
    throw Error(full ? ErrorKind::memory : ErrorKind::device,
                name + (full ? " is out of memory to " : " has failed to ") + action +
                    (reason.empty() ? "" : ": ") + reason);
  }

  const lt_driver* table;
  std::string name;
  ir::DeviceId id;
  lt_device* handle = nullptr;
};

class PluginBuffer final : public Buffer {
 public:
  PluginBuffer(const PluginDevice& device, std::size_t bytes) : device_(&device), bytes_(bytes) {
    require_own_drivers();
    lt_message why;
    why.text[0] = '\0';
    const lt_result result =
        device.table->allocate(device.handle, std::max<std::size_t>(bytes, 1), &handle_, &why);
    if (result != LT_OK)
      device.fail("allocate " + std::to_string(bytes) + " bytes", result, text_of(why));
    live_bytes += static_cast<std::int64_t>(bytes);
  }
  /// Over the host program's memory, which `live_bytes` does not count.
  PluginBuffer(const PluginDevice& device, std::shared_ptr<std::byte> memory, std::size_t bytes,
               Ownership ownership)
      : device_(&device), borrowed_(std::move(memory)), ownership_(ownership) {
    if (bytes == 0) {
      device.call("allocate a byte", device.table->allocate, std::size_t{1}, &handle_);
    } else {
      device.call("use the memory", device.table->wrap, borrowed_.get(), bytes, &handle_);
    }
  }
  ~PluginBuffer() override {
    if (!drivers_are_inherited) device_->table->release(device_->handle, handle_);
    live_bytes -= static_cast<std::int64_t>(bytes_);
  }

  static lt_buffer* handle_of(const Buffer& buffer) {
    return static_cast<const PluginBuffer&>(buffer).handle_;
  }

  ir::DeviceId device() const override { return device_->id; }
  std::byte* host_data() const override { return nullptr; }
  std::byte* address() const override {
    if (borrowed_) return borrowed_.get();
    return static_cast<std::byte*>(device_->table->address_of(device_->handle, handle_));
  }
  Ownership ownership() const override { return ownership_; }
  void prepare_overwrite() override {}

  static inline std::atomic<std::int64_t> live_bytes{0};

 private:
  const PluginDevice* device_;
  std::size_t bytes_ = 0;
  std::shared_ptr<std::byte> borrowed_;
  Ownership ownership_ = Ownership::owned;
  lt_buffer* handle_ = nullptr;
};

}  // namespace lt::device
