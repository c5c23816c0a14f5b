#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "device/opencl/runtime/api.h"
#include "device/opencl/runtime/buffer_pool.h"
#include "device/opencl/runtime/compiler.h"
#include "device/opencl/runtime/hardware.h"
#include "device/opencl/runtime/settings.h"

namespace lt::opencl {

/// A kernel's parameters are 64-bit integers and buffers. A buffer that it does not use may be
/// null.
using Argument = std::variant<std::int64_t, const lt_buffer*>;
using Arguments = std::vector<Argument>;
using Scratch = BufferPool::Lease;

/// An open device, with one queue that runs in order.
class Device {
 public:
  Device(Hardware hardware, const Settings& settings);

  const Hardware& hardware() const { return hardware_; }
  cl_command_queue queue() const { return queue_.get(); }

  Scratch allocate(std::size_t bytes);
  void release(lt_buffer* buffer) noexcept { pool_.give_back(buffer); }
  /// Uploads the numbers into a new buffer.
  Scratch table(std::span<const std::int64_t> numbers);

  void upload(const lt_buffer* to, const void* from, std::size_t bytes);
  void download(void* to, const lt_buffer* from, std::size_t offset, std::size_t bytes);
  void copy(const lt_buffer* to, const lt_buffer* from, std::size_t offset, std::size_t bytes);
  /// Sets the first `count` 64-bit integers.
  void fill(const lt_buffer* to, std::int64_t value, std::int64_t count);

  std::shared_ptr<Program> compile(const std::string& source) { return compiler_.compile(source); }
  /// Whether the device limits this kernel to smaller work-groups than it allows in general.
  bool has_limited(const Program& program) const {
    return program.group_size < compiler_.full_group_size();
  }
  /// Queues `groups` work-groups. `arguments` are those after `first_group`.
  void run(Program& program, std::int64_t groups, const Arguments& arguments);
  void synchronize();

  /// Runs `attempt`. If the device is out of memory, frees the pooled buffers and tries once more.
  /// Any command may run out, since implementations allocate a buffer when it is first used.
  auto retry_if_out_of_memory(const auto& attempt) {
    try {
      return attempt();
    } catch (const Failure& failure) {
      if (failure.result != LT_OUT_OF_MEMORY) throw;
    }
    pool_.clear();
    synchronize();
    return attempt();
  }

 private:
  Hardware hardware_;
  OwnedContext context_;
  OwnedQueue queue_;
  BufferPool pool_;
  Compiler compiler_;
};

}  // namespace lt::opencl
