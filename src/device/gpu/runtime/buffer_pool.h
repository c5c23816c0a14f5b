#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "device/gpu/runtime/backend.h"

namespace lt::gpu {

/// Keeps some released buffers for reuse. One may be handed out while queued work still uses it,
/// since the device has a single queue, which runs in order.
///
/// The choice among idle buffers does not depend on the order of their release. So a repeated call
/// gets the same memory again, and CUDA can replay it.
class BufferPool {
 public:
  struct Return {
    BufferPool* pool = nullptr;
    void operator()(lt_buffer* buffer) const { pool->give_back(buffer); }
  };
  using Lease = std::unique_ptr<lt_buffer, Return>;

  explicit BufferPool(Backend& backend);

  Lease take(std::size_t bytes);
  void give_back(lt_buffer* buffer) noexcept;
  /// Frees the buffers that wait for reuse.
  void clear();

 private:
  struct Idle {
    std::unique_ptr<lt_buffer> buffer;
    std::uint64_t release;  ///< How many came before it.
  };

  void free(const lt_buffer& buffer);
  void free_oldest();

  Backend* backend_;
  std::size_t memory_bytes_;
  std::size_t most_idle_bytes_;
  std::mutex mutex_;
  std::map<std::pair<std::size_t, std::uint64_t>, Idle> idle_;  ///< By size and serial number.
  std::uint64_t releases_ = 0;
  std::size_t idle_bytes_ = 0;
  std::size_t total_bytes_ = 0;
  std::uint64_t serial_ = 0;
};

}  // namespace lt::gpu
