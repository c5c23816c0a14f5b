#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "device/gpu/runtime/backend.h"
#include "device/gpu/runtime/buffer_pool.h"
#include "device/gpu/runtime/compiler.h"

namespace lt::gpu {

using Scratch = BufferPool::Lease;

/// An open device: its backend, with a pool of buffers and a cache of kernels. It is never
/// destroyed.
class Device {
 public:
  Device(std::unique_ptr<Backend> backend, std::filesystem::path cache);

  const Hardware& hardware() const { return backend_->hardware(); }

  Scratch allocate(std::size_t bytes);
  /// A buffer over the host program's memory.
  lt_buffer* wrap(Memory memory, std::size_t bytes);
  void release(lt_buffer* buffer) noexcept;
  /// Uploads the numbers into a new buffer.
  Scratch table(std::span<const std::int64_t> numbers);

  void upload(const lt_buffer* to, const void* from, std::size_t bytes);
  void download(void* to, const lt_buffer* from, std::size_t offset, std::size_t bytes);
  void copy(const lt_buffer* to, const lt_buffer* from, std::size_t offset, std::size_t bytes);
  /// Sets the first `count` 64-bit integers.
  void fill(const lt_buffer* to, std::int64_t value, std::int64_t count);

  std::shared_ptr<Program> compile(const std::string& source);
  int full_group_size() const { return compiler_.full_group_size(); }
  /// Queues `groups` work-groups. `arguments` are those after `first_group`.
  void run(const Program& program, std::int64_t groups, const Arguments& arguments);
  /// As `Backend::multiply`.
  bool multiply_with_library(const Matmul& matmul);
  void synchronize() { backend_->synchronize(); }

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
  std::unique_ptr<Backend> backend_;
  BufferPool pool_;
  Compiler compiler_;
};

}  // namespace lt::gpu
