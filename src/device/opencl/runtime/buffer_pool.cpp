#include "device/opencl/runtime/buffer_pool.h"

#include <algorithm>
#include <new>

#include "device/opencl/text.h"

namespace lt::opencl {
namespace {

constexpr std::size_t kMostIdleBuffers = 256;
constexpr std::size_t kMostIdleBytes = std::size_t{1} << 30U;

}  // namespace

BufferPool::BufferPool(cl_context context, std::size_t memory_bytes)
    : context_(context),
      memory_bytes_(memory_bytes),
      most_idle_bytes_(std::min(memory_bytes / 4, kMostIdleBytes)) {}

BufferPool::Lease BufferPool::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto fitting = std::ranges::find_if(idle_, [&](const std::unique_ptr<lt_buffer>& buffer) {
    return buffer->bytes >= bytes && buffer->bytes - bytes <= bytes / 4;
  });
  if (fitting != idle_.end()) {
    Lease lease(fitting->release(), {this});
    idle_.erase(fitting);
    idle_bytes_ -= lease->bytes;
    return lease;
  }
  // Enforce the device's size here. Many implementations overcommit, and fail or swap only when a
  // buffer is first used.
  if (bytes > memory_bytes_ - total_bytes_) {
    throw Failure(cat(total_bytes_, " of the device's ", memory_bytes_, " bytes are in use"),
                  LT_OUT_OF_MEMORY);
  }
  cl_int code = CL_SUCCESS;
  OwnedMemory memory(clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &code));
  check(code == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code, "clCreateBuffer");
  Lease lease(new lt_buffer{std::move(memory), bytes}, {this});
  total_bytes_ += bytes;
  return lease;
}

void BufferPool::give_back(lt_buffer* buffer) noexcept {
  std::unique_ptr<lt_buffer> owned(buffer);
  const std::size_t bytes = buffer->bytes;
  const std::scoped_lock lock(mutex_);
  if (bytes > most_idle_bytes_) {
    total_bytes_ -= bytes;
    return;
  }
  try {
    idle_.push_front(std::move(owned));
    idle_bytes_ += bytes;
  } catch (const std::bad_alloc&) {
    total_bytes_ -= bytes;
  }
  while (idle_bytes_ > most_idle_bytes_ || idle_.size() > kMostIdleBuffers) free_oldest();
}

void BufferPool::clear() {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty()) free_oldest();
}

void BufferPool::free_oldest() {
  idle_bytes_ -= idle_.back()->bytes;
  total_bytes_ -= idle_.back()->bytes;
  idle_.pop_back();
}

}  // namespace lt::opencl
