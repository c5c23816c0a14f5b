#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "device/driver.h"
#include "ir/graph/operation.h"
#include "record/site.h"

namespace lt::record {

class Value;
using ValueRef = std::shared_ptr<Value>;

/// Later traces have higher numbers.
using TraceId = std::uint64_t;
/// Stands for lazy code, outside any trace.
inline constexpr TraceId kLazy = 0;

/// The thread that is recording on a tape, or null once it has finished.
using TapeOwner = std::atomic<const Context*>;

enum class OldValue : std::uint8_t {
  none,
  first_operand,
  extra_input,  ///< After the operands of a write over everything, which does not read it.
};

/// What lazy code knows about a value's place in the caller's program.
struct Provenance {
  /// For a view or a write: the tensor whose offset it has, which stays out of the cache key.
  std::uint64_t tensor = 0;
  /// For a write that the caller made, and that is dropped if its data is refused: where it has the
  /// old value, which then takes its place.
  OldValue fallback = OldValue::none;
  /// For a write: it is meant for the external memory of its first operand, which nothing else may
  /// overwrite.
  bool is_external_write = false;
};

/// A node of the recorded graph. What it stands for never changes, but an evaluation replaces its
/// inputs by a buffer. Any thread may use it.
class Value {
 public:
  enum class State : std::uint8_t {
    pending,
    ready,
    /// An evaluation that needs nothing else of it has claimed its buffer. If that fails, the
    /// buffer is restored and the value is ready again.
    overwriting,
    replaced,  ///< That evaluation has finished, and all that led here has a buffer now.
    lost,      ///< A device has failed in the middle of that write.
  };

  struct Contents {
    State state = State::pending;
    std::vector<ValueRef> inputs;
    device::BufferRef buffer;
    /// The old value of a write over everything, which is no operand. It is only for comparing.
    const Value* fallback = nullptr;
    bool is_dropped = false;  ///< It stands for its one input, whatever its operation says.
  };

  /// Its type comes from its shape rule. `record_node` is the way to make one.
  Value(ir::Operation operation, std::vector<ValueRef> inputs, Provenance provenance = {});
  Value(ir::TensorType type, device::BufferRef buffer);
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;
  ~Value();

  const ir::Operation& operation() const { return operation_; }
  const ir::TensorType& type() const { return operation_.type; }
  const Site& site() const { return site_; }
  const Provenance& provenance() const { return provenance_; }
  /// That of a view or a write of a tensor, and else 0.
  Dim offset() const;
  /// Where it was recorded.
  TraceId trace() const { return trace_; }
  /// For a node with bodies that no other thread has seen.
  void set_nested_sites(std::shared_ptr<const std::vector<Site>> sites) {
    site_.nested = std::move(sites);
  }
  /// Where the caller has it: with its inputs, or for a `transfer` on its destination. A trace
  /// pays no heed to this, and puts everything on its own.
  ir::DeviceId device() const { return device_; }
  /// Gives it a device if it has none. Only for a value that no other thread has seen.
  void pin(ir::DeviceId device) {
    if (device_ == ir::kAnyDevice) device_ = device;
  }
  /// Rises in the order of recording, and is above that of every input.
  std::int64_t sequence() const { return sequence_; }
  State state() const { return state_; }
  Contents contents() const;
  /// Null unless it is ready.
  device::BufferRef buffer() const;

  /// Whether so many nodes or bytes wait behind this one that it should be evaluated now.
  bool over_budget() const;

  /// Whether bad data could make every evaluation of it fail.
  bool may_be_refused() const { return state_ == State::pending && may_be_refused_; }
  /// Makes a pending write of the caller's do nothing. False for any other value.
  bool drop();
  /// Notes that it alone is larger than the memory limit. Returns whether it has been before.
  bool note_over_limit() { return was_over_limit_.exchange(true); }
  bool is_dropped() const { return is_dropped_; }

  /// Whether it lies in memory that the host may change.
  bool is_external() const { return is_external_; }
  /// Whether it has yet to read such memory. That is never so once its operator has returned, and
  /// therefore no other thread sees this change.
  bool reads_external() const { return state_ == State::pending && reads_external_; }
  void note_external_read() { reads_external_ = false; }

  /// Values recorded from this one that are worth finding again, while something else keeps them:
  /// the results of a primitive with several, or the measures of a mask's count.
  std::vector<ValueRef> derived() const;
  void note_derived(const ValueRef& value);
  void forget_derived();

  /// The number of a `measure`, which is set before it is installed.
  std::int64_t measured() const { return measured_; }
  void set_measured(std::int64_t size) { measured_ = size; }

  /// Whether an evaluation has computed it for a reader, but left it pending although it was held.
  bool was_left_pending() const { return was_left_pending_; }
  void note_left_pending() { was_left_pending_ = true; }

  /// Of the outermost tape that follows it, if any.
  const TapeOwner* tape_owner() const { return tape_owner_.get(); }
  /// Only for a value that no other thread has seen.
  void set_tape_owner(std::shared_ptr<const TapeOwner> owner) { tape_owner_ = std::move(owner); }

  /// Does nothing if another thread was first.
  void install(device::BufferRef buffer);
  /// Starts `overwriting`, if the caller's reference to the buffer is the only other one.
  bool claim();
  /// With `State::ready`, it keeps the buffer.
  void end_claim(State outcome);
  void wait_for_claim() const { state_.wait(State::overwriting); }

 private:
  /// An estimate of the nodes, or the bytes, that a pending value keeps alive. The sum over its
  /// inputs counts shared ancestors twice, so it is capped by all that the thread has recorded
  /// since the oldest of them.
  struct Backlog {
    void add(std::int64_t more) { sum = std::min(sum + more, kMostCounted); }
    void add(const Backlog& other) {
      add(other.sum);
      since = std::min(since, other.since);
    }
    std::int64_t bound() const { return std::min(sum, until - since); }

    static constexpr std::int64_t kMostCounted = std::int64_t{1} << 60;
    std::int64_t sum = 0;
    std::int64_t since = 0, until = 0;  ///< On the thread's clock.
  };

  void wait_for(const Value& other);
  bool has_extra_input() const {
    return provenance_.fallback == OldValue::extra_input && !is_dropped_;
  }
  const ValueRef& fallback() const { return has_extra_input() ? inputs_.back() : inputs_.front(); }
  void join(ir::DeviceId device);
  void count_buffer();

  ir::Operation operation_;
  Site site_;
  Provenance provenance_;
  TraceId trace_;
  ir::DeviceId device_ = ir::kAnyDevice;
  std::int64_t sequence_ = 0;
  std::shared_ptr<const TapeOwner> tape_owner_;
  Backlog nodes_;
  Backlog bytes_;
  mutable std::atomic<const std::int64_t*> maker_clock_{nullptr};  ///< Only identifies a thread.

  std::atomic<std::int64_t> measured_{0};
  std::atomic<bool> was_left_pending_{false};
  std::atomic<bool> is_dropped_{false};
  std::atomic<bool> was_over_limit_{false};
  bool may_be_refused_ = false;
  bool is_external_ = false;
  bool reads_external_ = false;

  mutable std::mutex mutex_;
  std::atomic<State> state_;
  std::vector<ValueRef> inputs_;
  device::BufferRef buffer_;
  std::vector<std::weak_ptr<Value>> derived_;
};

}  // namespace lt::record
