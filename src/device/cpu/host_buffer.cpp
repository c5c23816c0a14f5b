#include "device/cpu/host_buffer.h"

#include <lt/error.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <numeric>
#include <thread>
#include "kernels/convolution/channels_last/filters.h"

namespace lt::device {
namespace {

/// Keeps the search among a buffer's matrices short.
constexpr std::size_t kMostCandidates = 64;
/// A packed copy must leave room for its padding, and for the scratch memory of its product.
constexpr std::size_t kSpareBytes = 1 << 20;
constexpr auto kLongestLease = std::chrono::seconds(1);

/// The buffers that have packed forms, the oldest first.
class EvictionQueue {
 public:
  static EvictionQueue& instance() {
    // Never destroyed: kernels may still run while the process exits.
    static EvictionQueue& queue = *new EvictionQueue();
    return queue;
  }

  void add(std::weak_ptr<HostBuffer> buffer) {
    const std::scoped_lock lock(mutex_);
    if (buffers_.size() >= next_purge_) {
      std::erase_if(buffers_, [](const std::weak_ptr<HostBuffer>& old) { return old.expired(); });
      next_purge_ = (2 * buffers_.size()) + 1;
    }
    buffers_.push_back(std::move(buffer));
  }

  void note_evicted(const HostBuffer::Packed& copy) noexcept try {
    const std::scoped_lock lock(mutex_);
    std::erase_if(evicted_, [](const auto& old) { return old.expired(); });
    evicted_.push_back(copy);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): nobody then waits for it.
  }

 private:
  EvictionQueue() {
    kernels::set_reclaimer([] { return instance().evict_oldest(); });
  }

  bool evict_oldest() {
    std::unique_lock lock(mutex_);
    if (buffers_.empty()) {
      lock.unlock();
      return wait_for_leases();
    }
    const std::shared_ptr<HostBuffer> oldest = buffers_.front().lock();
    buffers_.pop_front();
    lock.unlock();
    if (oldest) oldest->evict();
    return true;
  }

  /// An evicted copy is freed only when the kernels that read it have ended. The wait is bounded,
  /// as this thread may be working for one of them. Returns whether there was one to wait for.
  bool wait_for_leases() {
    const auto is_leased = [&] {
      const std::scoped_lock lock(mutex_);
      std::erase_if(evicted_, [](const auto& copy) { return copy.expired(); });
      return !evicted_.empty();
    };
    if (!is_leased()) return false;
    const auto deadline = std::chrono::steady_clock::now() + kLongestLease;
    while (is_leased() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    const std::scoped_lock lock(mutex_);
    evicted_.clear();
    return true;
  }

  std::mutex mutex_;
  std::deque<std::weak_ptr<HostBuffer>> buffers_;
  std::vector<std::weak_ptr<const kernels::PackedMatrix>> evicted_;
  std::size_t next_purge_ = 0;
};

}  // namespace

HostBuffer::HostBuffer(const std::shared_ptr<HostBuffer>& weight)
    : data_(weight->data_),
      is_prepacked_(true),
      weight_(weight),
      original_(weight),
      original_overwrites_(weight->overwrites_) {}

HostBuffer::~HostBuffer() {
  // Nothing else will want a block of a weight's size.
  if (std::ranges::any_of(packed_, [](const auto& entry) { return entry.second.use_count() > 1; }))
    block_.return_to_system();
}

BufferRef HostBuffer::prepacked_for(const std::shared_ptr<HostBuffer>& weight, const PackKey& key) {
  const std::scoped_lock lock(weight->mutex_);
  std::shared_ptr<HostBuffer> found =
      weight->prepacked_key_ == key ? weight->prepacked_.lock() : nullptr;
  if (!found) {
    weight->prepacked_ = found = std::make_shared<HostBuffer>(weight);
    weight->prepacked_key_ = key;
  }
  return found;
}

void HostBuffer::prepare_overwrite() {
  const std::scoped_lock lock(mutex_);
  ++overwrites_;
  prepacked_.reset();
  packed_.clear();
  bytes_asked_for_ = 0;
}

HostBuffer::Packed* HostBuffer::find(const PackKey& key) {
  const auto found = std::ranges::find(packed_, key, &std::pair<PackKey, Packed>::first);
  return found != packed_.end() ? &found->second : nullptr;
}

HostBuffer::Packed HostBuffer::keep(const PackKey& key, Packed made) {
  const std::scoped_lock lock(mutex_);
  if (!is_evictable_) EvictionQueue::instance().add(weak_from_this());
  is_evictable_ = true;
  Packed& place = find(key) != nullptr ? *find(key) : packed_.emplace_back(key, nullptr).second;
  if (!place) place = std::move(made);
  weight_.reset();
  return place;
}

HostBuffer::Packed HostBuffer::packed(const PackKey& key, Pack pack) {
  {
    const std::scoped_lock lock(mutex_);
    if (const Packed* found = find(key); found != nullptr && *found) return *found;
  }
  return keep(key, std::make_shared<const kernels::PackedMatrix>(pack()));
}

HostBuffer::Lease HostBuffer::packed_if_room(const PackKey& key, std::size_t bytes, Pack pack) {
  std::unique_lock lock(mutex_);
  if (const Packed* found = find(key); found != nullptr && *found) return {*found};
  const std::shared_ptr<HostBuffer> weight = weight_;
  lock.unlock();
  if (weight) {
    const Packed shared = weight->packed_if_room(key, bytes, pack).packed;
    return {shared ? keep(key, shared) : nullptr, shared ? nullptr : weight};
  }
  try {
    if (kernels::has_room_for(static_cast<double>(bytes + kSpareBytes))) return {packed(key, pack)};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
  }
  return {};
}

HostBuffer::Lease HostBuffer::packed_if_reused(const PackKey& key, std::size_t bytes, Pack pack) {
  {
    const std::scoped_lock lock(mutex_);
    if (find(key) == nullptr) {
      // Borrowed memory has no block, and so no room.
      if (bytes_asked_for_ + bytes <= block_.size() && packed_.size() < kMostCandidates) {
        packed_.emplace_back(key, nullptr);
        bytes_asked_for_ += bytes;
      }
      return {};
    }
  }
  return packed_if_room(key, bytes, pack);
}

void HostBuffer::evict() {
  // Holding the weight keeps it from being claimed for a write, so it is taken before the test.
  const std::shared_ptr<HostBuffer> original = original_.lock();
  const std::scoped_lock lock(mutex_);
  is_evictable_ = false;
  if (is_prepacked_ && (!original || original->overwrites_ != original_overwrites_)) return;
  weight_ = original;
  for (const auto& [key, copy] : packed_) {
    if (copy.use_count() > 1) EvictionQueue::instance().note_evicted(copy);
  }
  packed_.clear();
  bytes_asked_for_ = 0;
}

BufferRef HostBuffer::unpacked() {
  std::unique_lock lock(mutex_);
  if (!is_prepacked_ || weight_) return weight_;
  const auto [key, matrix] = packed_.front();
  lock.unlock();  // The allocation may evict.
  const std::span sizes(key.sizes.data(), key.rank);
  auto buffer = std::make_shared<HostBuffer>(
      std::reduce(sizes.begin(), sizes.end(), static_cast<std::int64_t>(size_of(matrix->dtype)),
                  std::multiplies()));
  if (key.format == PackKey::Format::filter_panels) {
    kernels::unpack_filters({sizes, std::span(key.strides).first(key.rank)}, *matrix,
                            reinterpret_cast<float*>(buffer->data()));
  } else {
    kernels::unpack_matrix(*matrix, sizes[0], sizes[1],
                           /*transposed=*/key.strides[1] > key.strides[0], buffer->data());
  }
  return buffer;
}

}  // namespace lt::device
