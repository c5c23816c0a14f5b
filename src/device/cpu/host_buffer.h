#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "device/driver.h"
#include "kernels/matmul/matmul.h"
#include "kernels/system/memory.h"

namespace lt::device {

/// Tells apart the packed forms that are made from one buffer.
struct PackKey {
  enum class Format : std::uint8_t { matmul_panels, filter_panels, winograd_2x2, winograd_4x4 };
  bool operator==(const PackKey&) const = default;

  Format format = Format::matmul_panels;
  std::int64_t offset = 0;  ///< In bytes.
  /// Of the elements that are packed. A matrix has two of each.
  std::array<std::int64_t, 6> sizes{}, strides{};
  std::size_t rank = 2;
};

/// Host memory, with the packed forms of the matrices in it, which all kernels share. While the
/// memory itself is there, those are only a cache, and are dropped when memory is short.
// NOLINTNEXTLINE(misc-multiple-inheritance): the second base has no behaviour.
class HostBuffer final : public Buffer, public std::enable_shared_from_this<HostBuffer> {
 public:
  using Pack = FunctionRef<kernels::PackedMatrix()>;
  using Packed = std::shared_ptr<const kernels::PackedMatrix>;

  /// What a kernel holds while it reads a matrix. If that is not packed, `data()` has it.
  struct Lease {
    Packed packed;
    std::shared_ptr<HostBuffer> weight{};  ///< Keeps a prepacked weight's `data()` valid.
  };

  explicit HostBuffer(std::size_t bytes) : block_(bytes), data_(block_.data()) {}
  HostBuffer(std::shared_ptr<std::byte> memory, Ownership ownership)
      : borrowed_(std::move(memory)), data_(borrowed_.get()), ownership_(ownership) {}
  /// A *prepacked weight*: it takes the place of a weight that is only ever read as one packed
  /// matrix, which is all of it. It lets go of `weight` once it has that, so `data()` may be read
  /// only under a `Lease`.
  explicit HostBuffer(const std::shared_ptr<HostBuffer>& weight);
  ~HostBuffer() override;

  /// Functions share a prepacked weight, so that the first to run lets go of the weight for all.
  static BufferRef prepacked_for(const std::shared_ptr<HostBuffer>& weight, const PackKey& key);

  std::byte* data() const { return data_; }
  ir::DeviceId device() const override { return ir::kCpu; }
  std::byte* host_data() const override { return data(); }
  Ownership ownership() const override { return ownership_; }
  void prepare_overwrite() override;

  /// For a form that the kernel cannot do without.
  Packed packed(const PackKey& key, Pack pack);
  /// Packs it, in about `bytes`, only if there is room.
  Lease packed_if_room(const PackKey& key, std::size_t bytes, Pack pack);
  /// For memory that is not known to be a weight: packs it only if this matrix has been asked for
  /// before, too. All that is kept takes about the buffer's own size.
  Lease packed_if_reused(const PackKey& key, std::size_t bytes, Pack pack);

  /// For a prepacked weight, a buffer with the weight's elements. Otherwise null.
  BufferRef unpacked();

  /// Drops the packed forms. A prepacked weight goes back to its weight instead, if that is as it
  /// was.
  void evict();

 private:
  Packed* find(const PackKey& key);
  /// Returns the one that stays, since another thread may have been first.
  Packed keep(const PackKey& key, Packed made);

  kernels::Block block_;
  std::shared_ptr<std::byte> borrowed_;
  std::byte* data_;
  Ownership ownership_ = Ownership::owned;

  std::mutex mutex_;
  /// Null for a matrix that has been asked for once.
  std::vector<std::pair<PackKey, Packed>> packed_;
  std::size_t bytes_asked_for_ = 0;
  bool is_evictable_ = false;  ///< Whether it is in the queue for eviction.
  std::atomic<std::uint64_t> overwrites_{0};
  std::weak_ptr<HostBuffer> prepacked_;  ///< The latest for this buffer.
  PackKey prepacked_key_{};

  // Of a prepacked weight.
  bool is_prepacked_ = false;
  std::shared_ptr<HostBuffer> weight_;  ///< Null while it has the packed form.
  std::weak_ptr<HostBuffer> original_;
  std::uint64_t original_overwrites_ = 0;
};

inline HostBuffer& on_host(Buffer& buffer) { return static_cast<HostBuffer&>(buffer); }
inline const HostBuffer& on_host(const Buffer& buffer) {
  return static_cast<const HostBuffer&>(buffer);
}

}  // namespace lt::device
