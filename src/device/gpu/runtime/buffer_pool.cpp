#include "device/gpu/runtime/buffer_pool.h"

#include <algorithm>
#include <new>
#include <utility>

#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

constexpr std::size_t kMostIdleBuffers = 1024;
/// A device of any size may keep this much, if that is no more than a quarter of its memory.
constexpr std::size_t kUsualIdleBytes = std::size_t{1} << 30U;

}  // namespace

BufferPool::BufferPool(Backend& backend)
    : backend_(&backend),
      memory_bytes_(backend.hardware().memory_bytes),
      most_idle_bytes_(std::clamp(kUsualIdleBytes, memory_bytes_ / 16, memory_bytes_ / 4)) {}

BufferPool::Lease BufferPool::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto best = idle_.lower_bound({bytes, 0});
  if (best != idle_.end() && best->second.buffer->bytes - bytes <= bytes / 4) {
    Lease lease(best->second.buffer.release(), {this});
    idle_.erase(best);
    idle_bytes_ -= lease->bytes;
    return lease;
  }
  // Enforce the device's size here. Many implementations overcommit, and fail or swap only when a
  // buffer is first used.
  if (bytes > memory_bytes_ - total_bytes_) {
    throw Failure(cat(total_bytes_, " of the device's ", memory_bytes_, " bytes are in use"),
                  LT_OUT_OF_MEMORY);
  }
  auto buffer = std::make_unique<lt_buffer>(lt_buffer{nullptr, bytes, ++serial_});
  buffer->memory = backend_->allocate(bytes);
  total_bytes_ += bytes;
  return {buffer.release(), {this}};
}

void BufferPool::give_back(lt_buffer* buffer) noexcept {
  std::unique_ptr<lt_buffer> owned(buffer);
  const std::scoped_lock lock(mutex_);
  if (buffer->bytes > most_idle_bytes_) return free(*buffer);
  try {
    Idle& entry = idle_[{buffer->bytes, buffer->serial}];
    entry = {std::move(owned), releases_++};
    idle_bytes_ += buffer->bytes;
  } catch (const std::bad_alloc&) {
    free(*buffer);
  }
  while (idle_bytes_ > most_idle_bytes_ || idle_.size() > kMostIdleBuffers) free_oldest();
}

void BufferPool::clear() {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty()) free_oldest();
}

void BufferPool::free(const lt_buffer& buffer) {
  total_bytes_ -= buffer.bytes;
  backend_->free(buffer.memory);
}

void BufferPool::free_oldest() {
  const auto oldest =
      std::ranges::min_element(idle_, {}, [](const auto& entry) { return entry.second.release; });
  idle_bytes_ -= oldest->second.buffer->bytes;
  free(*oldest->second.buffer);
  idle_.erase(oldest);
}

}  // namespace lt::gpu
