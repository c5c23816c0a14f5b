// A pending row or sum keeps all of its large operand alive. While a tensor has that operand too,
// this costs nothing, and the small value may yet fuse with its readers. So each thread keeps a
// list of such values, and looks now and then for those that have become their operand's only use.

#include <algorithm>
#include <exception>

#include "record/context.h"
#include "record/evaluate.h"
#include "record/measure.h"
#include "runtime/lazy/retention.h"

namespace lt::record {
namespace {

/// A smaller operand takes little more memory than the nodes that read it.
constexpr double kLeastOperandBytes = 16 << 10;
/// How many times larger than a value its operand must be.
constexpr double kLeastRatio = 4;
/// The list is looked at whenever the thread has stored this much more, and for a long one this
/// much for each node behind it, so that looking costs far less than the storing has.
constexpr std::int64_t kSweepBytes = 32 << 20;
constexpr std::int64_t kSweepBytesPerNode = 8 << 10;
/// Less is not worth breaking up anybody's graph for.
constexpr double kLeastFreedBytes = 16 << 20;

/// The host may use tensors after the list has been destroyed, while its thread ends.
constinit thread_local bool has_list_ended = false;
constinit thread_local std::int64_t next_sweep = kSweepBytes;

struct WatchList {
  WatchList() = default;
  WatchList(const WatchList&) = delete;
  WatchList& operator=(const WatchList&) = delete;
  ~WatchList() { has_list_ended = true; }

  std::vector<std::weak_ptr<Value>> values;  ///< In the order of recording.
};

std::vector<std::weak_ptr<Value>>& watched() {
  static thread_local WatchList list;
  return list.values;
}

/// With each size that has yet to be measured at `bound`.
double bytes_of(const Value& value, std::int64_t (Dim::*bound)() const) {
  auto bytes = static_cast<double>(size_of(value.type().dtype));
  for (const Dim& size : value.type().shape)
    bytes *= static_cast<double>(((size.is_constant() ? size : ir::with_known(size)).*bound)());
  return bytes;
}

void forget_finished(std::vector<std::weak_ptr<Value>>& values) {
  std::erase_if(values, [](const std::weak_ptr<Value>& weak) {
    const ValueRef value = weak.lock();
    return !value || value->state() != Value::State::pending;
  });
}

struct LastUser {
  std::weak_ptr<Value> value;
  double pinned_bytes;
};

/// A value may turn out far larger than its operand once its sizes are known, so those come first.
void evaluate_if_small(const ValueRef& value, double pinned_bytes) {
  std::vector<ValueRef> measures;
  for (const Dim& size : value->type().shape)
    for_each_pending_measure(size, [&](const ValueRef& measure) { measures.push_back(measure); });
  if (!measures.empty() && !try_evaluate(measures)) return;
  if (kLeastRatio * bytes_of(*value, &Dim::max) <= pinned_bytes) try_evaluate({value});
}

/// Takes off the list the values whose evaluation may free memory.
std::vector<LastUser> take_last_users() {
  std::vector<ValueRef> values;
  for (const std::weak_ptr<Value>& weak : std::exchange(watched(), {})) {
    ValueRef value = weak.lock();
    if (value && value->state() == Value::State::pending) values.push_back(std::move(value));
  }
  const Snapshot snapshot(values);
  next_sweep += std::ssize(snapshot.entries) * kSweepBytesPerNode;
  const std::vector<bool> survives = runtime::find_survivors(snapshot);
  std::vector<double> largest_pinned(survives.size());
  double freed = 0;
  for (std::size_t i = 0; i < survives.size(); ++i) {
    const Snapshot::Entry& entry = snapshot.entries[i];
    if (survives[i] && entry.buffer) continue;
    if (entry.buffer) freed += largest_pinned[i] = bytes_of(*entry.value, &Dim::max);
    for (const int input : entry.inputs)
      largest_pinned[i] = std::max(largest_pinned[i], largest_pinned[input]);
  }
  const auto pins = [&](std::size_t i) {
    const double pinned = largest_pinned[snapshot.roots[i]];
    return pinned >= std::max(kLeastOperandBytes, kLeastRatio * bytes_of(*values[i], &Dim::min)) &&
           !values[i]->reads_external();
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (pins(i)) freed -= bytes_of(*values[i], &Dim::min);
  }
  std::vector<LastUser> last_users;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (freed >= kLeastFreedBytes && pins(i)) {
      last_users.push_back({values[i], largest_pinned[snapshot.roots[i]]});
    } else {
      watched().emplace_back(values[i]);
    }
  }
  return last_users;
}

}  // namespace

double largest_operand_bytes(const ir::Operation& operation, std::span<const ValueRef> inputs) {
  double largest = 0;
  if (operation.kind() == ir::OpKind::elementwise || operation.op->edits_operand ||
      operation.has_results() || context().is_tracing())
    return largest;
  for (const ValueRef& input : inputs) {
    // Several results come from a node that is no tensor, and that has the operands.
    if (!input->operation().has_results()) {
      largest = std::max(largest, bytes_of(*input, &Dim::max));
    } else {
      for (const ValueRef& operand : input->contents().inputs)
        largest = std::max(largest, bytes_of(*operand, &Dim::max));
    }
  }
  return largest;
}

void watch_if_small(const ValueRef& value, double operand_bytes) {
  if (operand_bytes < kLeastOperandBytes || has_list_ended ||
      kLeastRatio * bytes_of(*value, &Dim::min) > operand_bytes)
    return;
  std::vector<std::weak_ptr<Value>>& values = watched();
  if (values.size() == values.capacity()) {
    forget_finished(values);
    values.reserve(std::max<std::size_t>(2 * values.size(), 16));
  }
  values.emplace_back(value);
}

void unwatch_finished() noexcept {
  if (!has_list_ended) forget_finished(watched());
}

void release_pinned_buffers() noexcept try {
  if (context().byte_clock < next_sweep || has_list_ended) return;
  next_sweep = context().byte_clock + kSweepBytes;
  // One at a time, so that they share a plan. The latest goes first, and may let go of others.
  for (std::vector<LastUser> users = take_last_users(); !users.empty(); users.pop_back()) {
    if (const ValueRef value = users.back().value.lock())
      evaluate_if_small(value, users.back().pinned_bytes);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // Whoever asks for one of these values will meet the error.
}

}  // namespace lt::record
