#include "record/value.h"

#include <algorithm>
#include <utility>

#include <array>
#include "ir/primitives/control_flow.h"
#include "ir/primitives/structural.h"
#include "record/devices.h"
#include "record/measure.h"
#include "record/trace.h"

namespace lt::record {
namespace {

constexpr std::int64_t kMostPendingNodes = 4096;
constexpr std::int64_t kMostPinnedBytes = std::int64_t{64} << 20;

/// What a composite counts as, since its definition is what gets compiled.
constexpr std::int64_t kNodesPerComposite = 8;

/// Drops references without recursing: what only this thread's list keeps alive adds its inputs to
/// the same list when it dies.
void release(std::vector<ValueRef> values) noexcept {
  std::vector<ValueRef>*& draining = context().releasing;
  try {
    if (draining != nullptr) {
      draining->insert(draining->end(), std::move_iterator(values.begin()),
                       std::move_iterator(values.end()));
      return;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // This level then drains a list of its own.
  }
  std::vector<ValueRef>* const outer = std::exchange(draining, &values);
  while (!values.empty()) {
    const ValueRef last = std::move(values.back());
    values.pop_back();
  }
  draining = outer;
}

/// Lazy code has no symbols but those that it can evaluate.
void check_lazy(const Dim& size) {
  if (ir::is_open(size)) fail_untraced(size);
  require_divisors(size);
}

}  // namespace

Value::Value(ir::Operation operation, std::vector<ValueRef> inputs, Provenance provenance)
    : operation_(std::move(operation)),
      site_(recording_site()),
      provenance_(provenance),
      trace_(current_trace()),
      nodes_{
          operation_.kind() == ir::OpKind::composite ? kNodesPerComposite : node_count(operation_),
          context().node_clock},
      bytes_{0, context().byte_clock},
      state_(State::pending),
      inputs_(std::move(inputs)) {
  const std::int64_t weight = nodes_.sum;
  for_each_symbolic(operation_, [&](const Dim& size) {
    if (operation_.op == prim::measure) return;
    if (trace_ == kLazy) check_lazy(size);
    for_each_pending_measure(size, [&](const ValueRef& measure) { wait_for(*measure); });
  });
  std::array<const ir::TensorType*, 4> few{};
  std::vector<const ir::TensorType*> many(inputs_.size() > few.size() ? inputs_.size() : 0);
  const std::span<const ir::TensorType*> types =
      many.empty() ? std::span(few.data(), inputs_.size()) : many;
  auto next_type = types.begin();
  for (const ValueRef& input : inputs_) {
    *next_type++ = &input->type();
    wait_for(*input);
    join(input->device_);
    reads_external_ = reads_external_ || input->is_external_ || input->reads_external();
  }

  if (operation_.op == prim::transfer)
    device_ = static_cast<ir::DeviceId>(operation_.as<ir::TransferTarget>().device);
  operation_.type =
      ir::infer_type(operation_, types.first(types.size() - (has_extra_input() ? 1 : 0)));
  // A write that can be dropped fails for good only if its old value does.
  may_be_refused_ = provenance_.fallback != OldValue::none
                        ? fallback()->may_be_refused()
                        : may_be_refused_ || operation_.may_fail();
  sequence_ = context().node_clock += weight;
  nodes_.until = context().node_clock;
  nodes_.sum = nodes_.bound();
  // The sum is not capped: a buffer made just before this node is new to the chain that reads it.
  bytes_.until = context().byte_clock;
}

Value::Value(ir::TensorType type, device::BufferRef buffer)
    : operation_(prim::parameter, {}, std::move(type)),
      site_(recording_site()),
      trace_(kLazy),
      device_(buffer->device()),
      is_external_(buffer->ownership() == device::Ownership::external),
      state_(State::ready),
      buffer_(std::move(buffer)) {
  count_buffer();
}

Value::~Value() {
  if (!inputs_.empty()) release(std::move(inputs_));
}

Dim Value::offset() const {
  return provenance_.tensor != 0 ? operation_.as<ir::Strides>().offset : 0;
}

void Value::join(ir::DeviceId device) {
  pin(device);
  if (device == device_ || device == ir::kAnyDevice || trace_ != kLazy) return;
  fail(ErrorKind::device, "the tensors must be on one device, but got " +
                              device_of(device_).name() + " and " + device_of(device).name() +
                              ": move one with to(device)");
}

void Value::wait_for(const Value& other) {
  context().node_clock = std::max(context().node_clock, other.sequence_);
  if (other.state() == State::pending) {
    may_be_refused_ = may_be_refused_ || other.may_be_refused_;
    nodes_.add(other.nodes_);
    bytes_.add(other.bytes_);
    return;
  }
  const std::int64_t bytes = byte_count(other.type()).value();
  bytes_.add(std::min(bytes, Backlog::kMostCounted));
  // A buffer that another thread made is new to the first thread that it is handed to.
  const std::int64_t* maker = other.maker_clock_;
  if (maker != nullptr && maker != &context().byte_clock &&
      other.maker_clock_.exchange(nullptr) != nullptr)
    context().byte_clock += bytes;
}

std::vector<ValueRef> Value::derived() const {
  std::vector<ValueRef> alive;
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<Value>& value : derived_) {
    if (ValueRef held = value.lock()) alive.push_back(std::move(held));
  }
  return alive;
}

void Value::note_derived(const ValueRef& value) {
  const std::scoped_lock lock(mutex_);
  if (derived_.size() == derived_.capacity()) {
    std::erase_if(derived_, [](const std::weak_ptr<Value>& old) { return old.expired(); });
    derived_.reserve(2 * derived_.size());
  }
  derived_.push_back(value);
}

Value::Contents Value::contents() const {
  const std::scoped_lock lock(mutex_);
  Contents now{state_, inputs_, state_ == State::ready ? buffer_ : nullptr};
  if (now.state != State::pending) return now;
  now.is_dropped = is_dropped_;
  if (has_extra_input()) {
    now.fallback = now.inputs.back().get();
    now.inputs.pop_back();
  }
  return now;
}

device::BufferRef Value::buffer() const {
  const std::scoped_lock lock(mutex_);
  return state_ == State::ready ? buffer_ : nullptr;
}

bool Value::drop() {
  if (provenance_.fallback == OldValue::none) return false;
  std::vector<ValueRef> others(1);
  {
    const std::scoped_lock lock(mutex_);
    if (state_ != State::pending || is_dropped_) return true;
    others[0] = fallback();
    is_dropped_ = true;
    inputs_.swap(others);
  }
  release(std::move(others));
  return true;
}

void Value::forget_derived() {
  const std::scoped_lock lock(mutex_);
  derived_.clear();
}

bool Value::over_budget() const {
  return state_ == State::pending &&
         (nodes_.bound() > kMostPendingNodes || bytes_.bound() > kMostPinnedBytes);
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
  try {
    count_buffer();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // Working out a symbolic size allocates. The budget can do without this one buffer, whereas an
    // evaluation must install all of its results or none.
  }
  release(std::move(dropped));
}

void Value::count_buffer() {
  context().byte_clock += byte_count(type()).value();
  maker_clock_ = &context().byte_clock;
}

bool Value::claim() {
  const std::scoped_lock lock(mutex_);
  if (state_ != State::ready || buffer_.use_count() != 2 ||
      buffer_->ownership() == device::Ownership::frozen)
    return false;
  // Until this call, a function that has only the packed form could take hold of the buffer again.
  buffer_->prepare_overwrite();
  // Dropping a reference orders this thread after whoever dropped theirs; counting them does not.
  if (device::BufferRef(buffer_).use_count() != 3) return false;
  state_ = State::overwriting;
  return true;
}

void Value::end_claim(State outcome) {
  device::BufferRef taken;
  {
    const std::scoped_lock lock(mutex_);
    if (outcome != State::ready) taken.swap(buffer_);
    state_ = outcome;
  }
  state_.notify_all();
}

}  // namespace lt::record
