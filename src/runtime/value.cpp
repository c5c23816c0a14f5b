#include "runtime/value.h"

#include <algorithm>
#include <utility>

#include "runtime/trace.h"

namespace lt::runtime {
namespace {

constexpr std::int64_t kMostPendingNodes = 4096;
constexpr std::int64_t kMostPinnedBytes = std::int64_t{64} << 20;

// Per thread, so that recording shares nothing, and one thread's budget is not another's.
thread_local std::int64_t node_clock = 0;
thread_local std::int64_t byte_clock = 0;

/// Drops references without recursing: what only this thread's list keeps alive adds its inputs to
/// the same list when it dies.
void release(std::vector<ValueRef> values) {
  thread_local std::vector<ValueRef>* draining = nullptr;
  if (draining != nullptr) {
    std::ranges::move(values, std::back_inserter(*draining));
    return;
  }
  draining = &values;
  while (!values.empty()) {
    const ValueRef last = std::move(values.back());
    values.pop_back();
  }
  draining = nullptr;
}

void reject_symbols(const ir::Operation& operation) {
  const auto reject = [](const Dim& size) {
    if (!size.is_constant()) fail_untraced(size);
  };
  std::ranges::for_each(operation.type.shape, reject);
  std::ranges::for_each(operation.strides, reject);
  reject(operation.value);
}

}  // namespace

Value::Value(ir::Operation operation, std::vector<ValueRef> inputs, Provenance provenance)
    : operation_(std::move(operation)),
      site_(current_site()),
      provenance_(provenance),
      nodes_{1, node_clock},
      bytes_{0, byte_clock},
      state_(State::pending),
      inputs_(std::move(inputs)) {
  const bool lazy = current_trace() == 0;
  if (lazy) reject_symbols(operation_);
  std::vector<const ir::TensorType*> types;
  types.reserve(inputs_.size());
  for (const ValueRef& input : inputs_) {
    types.push_back(&input->type());
    node_clock = std::max(node_clock, input->sequence_);
    if (input->state() == State::pending) {
      nodes_ = {nodes_.amount + input->nodes_.amount, std::min(nodes_.since, input->nodes_.since)};
      bytes_ = {bytes_.amount + input->bytes_.amount, std::min(bytes_.since, input->bytes_.since)};
    } else {
      const std::int64_t bytes = byte_count(input->type()).value();
      bytes_.amount += bytes;
      // A buffer that another thread made is new to the first thread that it is handed to.
      const std::int64_t* maker = input->maker_clock_;
      if (maker != nullptr && maker != &byte_clock &&
          input->maker_clock_.exchange(nullptr) != nullptr)
        byte_clock += bytes;
    }
  }
  operation_.type = ir::infer_type(operation_, types);
  sequence_ = ++node_clock;
  nodes_.amount = std::min(nodes_.amount, node_clock - nodes_.since);
  bytes_.amount = std::min(bytes_.amount, byte_clock - bytes_.since);
}

Value::Value(ir::TensorType type, device::BufferRef buffer)
    : operation_{ir::Op::parameter, std::move(type)},
      site_(current_site()),
      state_(State::ready),
      buffer_(std::move(buffer)) {
  count_buffer();
}

Value::~Value() {
  if (!inputs_.empty()) release(std::move(inputs_));
}

Value::Contents Value::contents() const {
  const std::scoped_lock lock(mutex_);
  return {state_, inputs_, buffer_};
}

bool Value::over_budget() const {
  return state_ == State::pending &&
         (nodes_.amount > kMostPendingNodes || bytes_.amount > kMostPinnedBytes);
}

void Value::install(device::BufferRef buffer) {
  std::vector<ValueRef> dropped;
  {
    const std::scoped_lock lock(mutex_);
    if (state_ != State::pending) return;
    buffer_ = std::move(buffer);
    state_ = State::ready;
    dropped.swap(inputs_);
  }
  count_buffer();
  release(std::move(dropped));
}

void Value::count_buffer() {
  byte_clock += byte_count(type()).value();
  maker_clock_ = &byte_clock;
}

bool Value::claim() {
  const std::scoped_lock lock(mutex_);
  if (state_ != State::ready || buffer_.use_count() != 2) return false;
  // Dropping a reference orders this thread after whoever dropped theirs; counting them does not.
  buffer_.reset();
  state_ = State::overwriting;
  return true;
}

void Value::end_claim(bool succeeded) {
  state_ = succeeded ? State::replaced : State::lost;
  state_.notify_all();
}

}  // namespace lt::runtime
