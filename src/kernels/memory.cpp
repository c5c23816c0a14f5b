#include "kernels/memory.h"

#include <lt/error.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <string>

namespace lt::kernels {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kMostPooledBytes = std::size_t{256} << 20;

/// Sizes are rounded up to eight steps between powers of two, so at most an eighth is wasted.
struct SizeClass {
  explicit SizeClass(std::size_t wanted) {
    const std::size_t units = (std::max<std::size_t>(wanted, 1) - 1) / kAlignment;
    const std::size_t shift = std::max<std::size_t>(std::bit_width(units), 4) - 4;
    index = (shift * 8) + (units >> shift);
    bytes = (((units >> shift) + 1) << shift) * kAlignment;
  }

  std::size_t index;
  std::size_t bytes;
};

void* allocate_fresh(std::size_t bytes) {
  const bool huge = bytes >= kHugePage;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePage : kAlignment, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

/// Free blocks wait in a list per size class, linked through their own first bytes.
class Pool {
 public:
  void* take(std::size_t wanted) {
    const SizeClass size(wanted);
    {
      const std::scoped_lock lock(mutex_);
      if (void* data = pop(size)) return counted(data, wanted);
    }
    void* data = allocate_fresh(size.bytes);
    const std::scoped_lock lock(mutex_);
    if (data == nullptr) {
      release_all();
      data = allocate_fresh(size.bytes);
    }
    if (data == nullptr) {
      throw Error(ErrorKind::memory, "cannot allocate " + std::to_string(wanted) + " bytes");
    }
    return counted(data, wanted);
  }

  void give_back(void* data, std::size_t wanted) {
    const SizeClass size(wanted);
    const std::scoped_lock lock(mutex_);
    use_.live_bytes -= static_cast<std::int64_t>(wanted);
    if (size.bytes > kMostPooledBytes) {
      std::free(data);
      return;
    }
    // Starting afresh makes room for the sizes that are in use now.
    if (pooled_bytes_ + size.bytes > kMostPooledBytes) release_all();
    *static_cast<void**>(data) = free_[size.index];
    free_[size.index] = data;
    pooled_bytes_ += size.bytes;
  }

  MemoryUse use() {
    const std::scoped_lock lock(mutex_);
    return use_;
  }

 private:
  void* pop(const SizeClass& size) {
    void* data = free_[size.index];
    if (data == nullptr) return nullptr;
    free_[size.index] = *static_cast<void**>(data);
    pooled_bytes_ -= size.bytes;
    return data;
  }

  void* counted(void* data, std::size_t wanted) {
    use_.live_bytes += static_cast<std::int64_t>(wanted);
    use_.peak_bytes = std::max(use_.peak_bytes, use_.live_bytes);
    return data;
  }

  void release_all() {
    for (void*& head : free_) {
      while (head != nullptr) std::free(std::exchange(head, *static_cast<void**>(head)));
    }
    pooled_bytes_ = 0;
  }

  std::mutex mutex_;
  std::array<void*, 512> free_{};
  std::size_t pooled_bytes_ = 0;
  MemoryUse use_;
};

Pool& pool() {
  static Pool& instance = *new Pool();  // Never destroyed: the host's static tensors outlive us.
  return instance;
}

}  // namespace

Block::Block(std::size_t bytes) : data_(pool().take(bytes)), bytes_(bytes) {}

Block::~Block() {
  if (data_ != nullptr) pool().give_back(data_, bytes_);
}

std::byte* thread_scratch(ScratchUse use, std::size_t bytes) {
  // The host's destructors may run kernels after `owner` is gone. Their blocks are never freed.
  thread_local std::array<Block, 2>* blocks = nullptr;
  struct Owner {
    ~Owner() { delete std::exchange(blocks, nullptr); }
  };
  if (blocks == nullptr) {
    blocks = new std::array<Block, 2>();
    thread_local const Owner owner;
  }
  Block& block = (*blocks)[static_cast<std::size_t>(use)];
  if (block.size() < bytes) block = Block(bytes);
  return block.data();
}

MemoryUse memory_use() { return pool().use(); }

}  // namespace lt::kernels
