#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "device/driver.h"
#include "device/ranks/world.h"

namespace lt::ranks {

/// A collective with its buffers, which are on the CPU.
struct Exchange {
  ir::Collective collective;
  ir::TensorType operand_type, result_type;
  device::BufferRef operand, result;
  std::size_t operand_offset = 0;
  std::size_t step = 0;  ///< For the caller.
};

/// The collectives of one run that have started but not finished. They go on, one after the other,
/// whenever `advance` is called between two kernels, so they need no thread of their own.
///
/// If one fails, the later ones are dropped, as they are on every other rank.
class CollectiveQueue {
 public:
  CollectiveQueue() = default;
  CollectiveQueue(const CollectiveQueue&) = delete;
  CollectiveQueue& operator=(const CollectiveQueue&) = delete;
  /// Finishes them, since the other ranks will. Only a run that has failed leaves any.
  ~CollectiveQueue();

  bool empty() const { return exchanges_.empty(); }
  /// `Exchange::step` of the one that has failed, or is going on.
  std::size_t current_step() const { return current_step_; }

  void add(Exchange exchange) { exchanges_.push_back(std::move(exchange)); }
  /// Does what it can without waiting.
  void advance();
  /// Waits until a kernel may read the buffer, or write it.
  void wait_for(const device::Buffer* buffer, bool writes);
  void wait_for_all();

 private:
  enum class Stage : std::uint8_t { queued, announcing, moving };

  void wait_until(FunctionRef<bool()> is_done);
  void take_steps();
  void move_elements(std::span<const Announcement> all);
  void drop_all();

  std::list<Exchange> exchanges_;
  std::size_t current_step_ = 0;
  Stage stage_ = Stage::queued;        ///< Of the first.
  std::unique_lock<std::mutex> lock_;  ///< The world's, while there are any.
};

}  // namespace lt::ranks
