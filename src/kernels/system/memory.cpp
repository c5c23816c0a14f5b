#include "kernels/system/memory.h"

#include <lt/error.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <mutex>
#include <new>
#include <optional>
#include <string>

#include "kernels/system/run_context.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace lt::kernels {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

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

/// A block of at least this size gets its own `mmap`. On the heap, blocks of ever different sizes
/// cause fragmentation that keeps a long-running host's memory growing.
constexpr std::size_t kLeastMapped = std::size_t{512} << 10;

/// Returns the size of a part for `fault_in`. It is whole pages, so that no two threads fault in
/// the same one.
std::size_t part_bytes(std::size_t bytes) {
  return bytes >= kHugePage ? kHugePage : kLeastMapped / 4;
}

void* allocate_fresh(std::size_t bytes) {
  if (bytes < kLeastMapped) return operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
  const std::size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (slack == 0) return mapped;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
  std::byte* data = static_cast<std::byte*>(mapped) + before;
  if (before != 0) munmap(mapped, before);
  munmap(data + bytes, slack - before);
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

/// Poisons all but the first `allowed` bytes, so that AddressSanitizer reports an access to a
/// block's padding, or to a block in the pool.
void poison_all_but([[maybe_unused]] void* data, [[maybe_unused]] std::size_t allowed,
                    [[maybe_unused]] std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(data, bytes);
  ASAN_UNPOISON_MEMORY_REGION(data, allowed);
#endif
}

void free_to_system(void* data, std::size_t bytes) {
  poison_all_but(data, bytes, bytes);
  if (bytes < kLeastMapped) return operator delete(data, std::align_val_t{kAlignment});
  munmap(data, bytes);
}

std::atomic<bool (*)()> reclaimer{nullptr};

/// Evicts one cache, and returns false if there is none. That frees blocks, so the pool's lock must
/// not be held.
bool reclaim() {
  const auto drop_a_cache = reclaimer.load();
  return drop_a_cache != nullptr && drop_a_cache();
}

/// The allocator behind `Block`, which also enforces the memory limit. It keeps a free list for
/// each size class, linked through the blocks' own first bytes.
class Pool {
 public:
  void* allocate(std::size_t wanted, bool& fresh) {
    const SizeClass size(wanted);
    std::unique_lock lock(mutex);
    if (wanted > room()) make_room(wanted, lock);
    void* data = pop(size);
    fresh = data == nullptr;
    live_ += wanted;
    if (data == nullptr && pooled_ > room()) release_all();
    for (bool retry = data == nullptr; retry;) {
      lock.unlock();
      data = allocate_fresh(size.bytes);
      retry = data == nullptr && reclaim();
      lock.lock();
      if (data == nullptr && pooled_ > 0) {
        release_all();
        retry = true;
      }
    }
    if (data == nullptr) {
      live_ -= wanted;
      throw Error(ErrorKind::memory, "cannot allocate " + std::to_string(wanted) + " bytes");
    }
    peak_ = std::max(peak_, live_);
    poison_all_but(data, wanted, size.bytes);
    return data;
  }

  void deallocate(void* data, std::size_t wanted, bool keep) {
    const SizeClass size(wanted);
    const std::scoped_lock lock(mutex);
    live_ -= wanted;
    if (!keep || size.bytes > most_pooled_) return free_to_system(data, size.bytes);
    // Emptying a full pool makes room for the sizes that are in use now.
    if (pooled_ + size.bytes > most_pooled_) release_all();
    poison_all_but(data, sizeof(Free), size.bytes);
    free_[size.index] = new (data) Free{free_[size.index], size.bytes};
    pooled_ += size.bytes;
  }

  MemoryUse use() {
    const std::scoped_lock lock(mutex);
    return {static_cast<std::int64_t>(live_), static_cast<std::int64_t>(peak_),
            static_cast<std::int64_t>(pooled_)};
  }

  bool has_room_for(double bytes) {
    const std::scoped_lock lock(mutex);
    return reclaiming_threads_ == 0 && bytes <= static_cast<double>(room());
  }
  std::size_t limit() {
    const std::scoped_lock lock(mutex);
    return most_live_;
  }
  bool is_over_limit() {
    const std::scoped_lock lock(mutex);
    return live_ > most_live_;
  }

  /// Each of these empties the pool.
  void limit_live(std::size_t bytes) {
    change([&] { most_live_ = bytes; });
  }
  void limit_pooled(std::size_t bytes) {
    change([&] { most_pooled_ = bytes; });
  }
  void release() {
    change([] {});
  }

  std::mutex mutex;

 private:
  struct Free {
    Free* next;
    std::size_t bytes;
  };

  std::size_t room() const { return most_live_ - std::min(live_, most_live_); }

  void make_room(std::size_t wanted, std::unique_lock<std::mutex>& lock) {
    ++reclaiming_threads_;
    for (bool hopeful = wanted <= most_live_; hopeful && wanted > room();) {
      lock.unlock();
      hopeful = reclaim();
      lock.lock();
    }
    --reclaiming_threads_;
    if (wanted <= room() || run_context().has_overwritten != nullptr) return;
    throw Error(ErrorKind::memory, "cannot allocate " + std::to_string(wanted) + " bytes, as " +
                                       std::to_string(live_) + " are in use and the limit is " +
                                       std::to_string(most_live_));
  }

  template <class Action>
  void change(const Action& action) {
    const std::scoped_lock lock(mutex);
    action();
    release_all();
  }

  void* pop(const SizeClass& size) {
    Free* block = free_[size.index];
    if (block == nullptr) return nullptr;
    free_[size.index] = block->next;
    pooled_ -= size.bytes;
    return block;
  }

  void release_all() {
    for (Free*& head : free_) {
      while (head != nullptr) {
        Free* block = std::exchange(head, head->next);
        free_to_system(block, block->bytes);
      }
    }
    pooled_ = 0;
  }

  std::array<Free*, 512> free_{};
  std::size_t live_ = 0, peak_ = 0, pooled_ = 0;
  int reclaiming_threads_ = 0;  ///< While any thread evicts, no new cache may take the room.
  std::size_t most_live_ = std::numeric_limits<std::int64_t>::max();
  std::size_t most_pooled_ = std::size_t{256} << 20;
};

Pool& pool() {
  static Pool& instance = *new Pool();  // Never destroyed: the host's static tensors outlive us.
  return instance;
}

}  // namespace

Block::Block(std::size_t bytes) : data_(pool().allocate(bytes, fresh_)), bytes_(bytes) {}

Block::~Block() {
  if (data_ != nullptr) pool().deallocate(data_, bytes_, /*keep=*/true);
}

std::int64_t Block::unfaulted_parts() const {
  if (!fresh_ || bytes_ < kLeastMapped) return 0;
  return static_cast<std::int64_t>(((bytes_ - 1) / part_bytes(bytes_)) + 1);
}

void Block::fault_in([[maybe_unused]] std::int64_t part) const {
#ifdef MADV_POPULATE_WRITE
  const std::size_t begin = part * part_bytes(bytes_);
  // Where this fails, the pages come one by one.
  madvise(data() + begin, std::min(part_bytes(bytes_), bytes_ - begin), MADV_POPULATE_WRITE);
#endif
}

void Block::return_to_system() {
  if (data_ != nullptr)
    pool().deallocate(std::exchange(data_, nullptr), std::exchange(bytes_, 0), /*keep=*/false);
}

std::byte* thread_scratch(ScratchUse use, std::size_t bytes) {
  using Blocks = std::array<Block, 2>;
  thread_local Blocks* blocks = nullptr;
  if (blocks == nullptr) {
    // A key's destructor runs after those of the host's thread_local objects, which may run
    // kernels.
    static const std::optional<pthread_key_t> key = [] {
      pthread_key_t made{};
      const auto destroy = [](void* /*same*/) { delete std::exchange(blocks, nullptr); };
      return pthread_key_create(&made, destroy) == 0 ? std::optional(made) : std::nullopt;
    }();
    blocks = new Blocks();
    if (key) pthread_setspecific(*key, blocks);
  }
  Block& block = (*blocks)[static_cast<std::size_t>(use)];
  if (block.size() < bytes) {
    block = {};
    block = Block(bytes);
  }
  return block.data();
}

std::size_t live_memory_limit() { return pool().limit(); }

MemoryUse memory_use() { return pool().use(); }
bool has_room_for(double bytes) { return pool().has_room_for(bytes); }
void set_reclaimer(bool (*reclaim)()) { reclaimer = reclaim; }

void limit_live_memory(std::size_t bytes) {
  pool().limit_live(bytes);
  while (pool().is_over_limit() && reclaim()) {
  }
  pool().release();
}

void limit_pool(std::size_t bytes) { pool().limit_pooled(bytes); }

void release_pool() {
  while (reclaim()) {
  }
  pool().release();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::mutex& pool_mutex() { return pool().mutex; }

}  // namespace lt::kernels
