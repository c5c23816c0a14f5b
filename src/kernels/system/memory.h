#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

namespace lt::kernels {

/// Uninitialised host memory, aligned to 64 bytes. Blocks come from a pool of bounded size, so a
/// steady workload faults in no new pages.
class Block {
 public:
  Block() = default;
  /// Throws `Error` if the memory is not to be had.
  explicit Block(std::size_t bytes);
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block&& other) noexcept {
    swap(other);
    return *this;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }
  std::size_t size() const { return bytes_; }

  /// A new mapping has no physical pages yet, and populating a whole part of it with `fault_in` is
  /// faster than a page fault for each page. This returns the number of such parts, which is 0 for
  /// a small or reused block.
  std::int64_t unfaulted_parts() const;
  void fault_in(std::int64_t part) const;

  /// Frees the memory to the system, bypassing the pool.
  void return_to_system();

 private:
  void swap(Block& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(fresh_, other.fresh_);
  }

  bool fresh_ = false;  ///< Not from the pool.
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// `thread_scratch` returns at least `bytes` of the calling thread's own memory, aligned to 64
/// bytes and valid for one task. Each use has a separate block, since a matmul's task also runs its
/// epilogue's loop.
enum class ScratchUse : std::uint8_t { loop, product };
std::byte* thread_scratch(ScratchUse use, std::size_t bytes);

struct MemoryUse {
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;
  std::int64_t pooled_bytes = 0;
};
MemoryUse memory_use();

/// Whether this many more bytes would stay within the memory limit, without evicting any cache.
bool has_room_for(double bytes);

/// Sets the function that is called while memory is short. It drops one cache, or returns false if
/// there is none left.
void set_reclaimer(bool (*reclaim)());

/// As `lt::set_memory_limit` and its neighbours describe.
void limit_live_memory(std::size_t bytes);
std::size_t live_memory_limit();
void limit_pool(std::size_t bytes);
void release_pool();

/// Held across a `fork`, since any thread may be freeing a block.
std::mutex& pool_mutex();

}  // namespace lt::kernels
