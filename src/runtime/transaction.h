#pragma once

#include <cstdint>
#include <vector>

#include "device/driver.h"
#include "runtime/value.h"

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
  bool claim(const ValueRef& value, device::Buffer& buffer);
  /// Adds external memory, which needs no claim. `lost` is set if it cannot be restored.
  void add(device::Buffer& buffer, bool& lost);

  bool has(const device::Buffer& buffer) const;

  // These save what is about to be overwritten in one of those buffers, which has `size` bytes.
  void save(const device::Buffer& buffer, std::int64_t size, const device::Region& place);
  /// `positions` is the region of a buffer that holds them as `i64`.
  void save(const device::Buffer& buffer, std::int64_t size, DType type,
            const device::Buffer& holder, const device::Region& positions);

  /// From here on nothing is saved, as nothing that is left can fail but for a device's fault.
  void pass_point_of_no_return() { is_reversible_ = false; }
  bool is_reversible() const { return is_reversible_; }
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
    ValueRef value{};
    bool* lost = nullptr;
    bool is_intact = true;
    std::int64_t saved_bytes = 0;  ///< More than its size once all of it has been saved.
  };

  /// The old elements of a region, or else of some positions.
  struct Saved {
    std::size_t target;
    device::BufferRef elements;
    device::Region place;
    DType type = u8;
    device::BufferRef positions{};
  };

  /// The target, if these bytes are still to be saved. It may save the whole buffer instead.
  Target* prepare_to_save(const device::Buffer& buffer, std::int64_t size, std::int64_t bytes,
                          bool is_possible);
  void save_region(const Target& target, const device::Region& place);
  static void restore(const Saved& saved, device::Buffer& buffer);

  std::vector<Target> targets_;
  std::vector<Saved> log_;
  bool is_reversible_ = true;
};

}  // namespace lt::runtime
