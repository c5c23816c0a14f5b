#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "device/driver.h"
#include "record/value.h"

namespace lt::runtime {

/// Makes a run's writes to its caller's buffers all or nothing. The old elements are saved in an
/// undo log before each write, and put back by the destructor unless the run has been committed.
class Transaction {
 public:
  Transaction() = default;
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// Takes the value's buffer for overwriting, unless something else has it too. Until the end,
  /// other threads that need the value wait.
  bool claim(const record::ValueRef& value, device::Buffer& buffer);
  /// Adds external memory, which needs no claim. `lost` is set if it cannot be restored.
  void add(device::Buffer& buffer, bool& lost);

  bool has(const device::Buffer& buffer) const;

  // These save what is about to be overwritten in one of those buffers, which has `size` bytes.
  void save(const device::Buffer& buffer, std::int64_t size, const device::Region& place);
  /// `positions` is the region of a buffer that holds them as `i64`. Each is the start of a run of
  /// `length` elements, which is 1 on any device but the CPU.
  void save(const device::Buffer& buffer, std::int64_t size, DType type,
            const device::Buffer& holder, const device::Region& positions, std::int64_t length);

  /// Is raised once something has been overwritten without being saved. Should the run fail then,
  /// all the buffers are lost.
  std::atomic<bool>& has_overwritten_unsaved() { return has_overwritten_unsaved_; }
  /// The device may or may not have done its queued work, which includes saving.
  void distrust(ir::DeviceId device);

  /// The claimed values have been replaced by others.
  void commit() noexcept;
  /// Lets the claimed values stand for their new elements, which suits one that only its cell
  /// holds.
  void commit_in_place() noexcept;

 private:
  struct Target {
    device::Buffer* buffer;
    record::ValueRef value{};
    bool* lost = nullptr;
    bool is_intact = true;
    bool is_all_saved = false;
    std::int64_t saved_bytes = 0;
  };

  /// The old elements of a region, or else of the runs at some positions.
  struct Saved {
    std::size_t target;
    device::BufferRef elements;
    device::Region place;
    DType type = u8;
    device::BufferRef positions{};
    std::int64_t length = 1;
  };

  /// The target, if these bytes are still to be saved. It saves the whole buffer instead if that
  /// is less, or if the device cannot pick the elements out.
  Target* prepare_to_save(const device::Buffer& buffer, std::int64_t size, std::int64_t bytes,
                          bool can_pick);
  void save_region(const Target& target, const device::Region& place);
  static void restore(const Saved& saved, device::Buffer& buffer);

  std::vector<Target> targets_;
  std::vector<Saved> log_;
  std::atomic<bool> has_overwritten_unsaved_{false};
};

}  // namespace lt::runtime
