#include "runtime/lazy/retention.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "device/cpu/cpu_driver.h"
#include "ir/primitives/structural.h"

namespace lt::runtime {
namespace {

using Entry = record::Snapshot::Entry;
using ir::OpKind;

/// A value of up to this size is stored to save computing it again. A larger one is only if the
/// evaluation has one as large in memory anyway, or if a loop carries it: a program may rely on a
/// vast outer product never being stored.
constexpr double kAlwaysAffordableBytes = 64 << 20;
/// Up to this size, it is not worth asking how much memory is left.
constexpr double kNegligibleBytes = 64 << 10;

bool is_write(const Entry& entry) {
  return !entry.buffer && entry.value->operation().op->edits_operand;
}

/// For each entry whose fallback is in the snapshot too, the position of that.
using Fallbacks = std::unordered_map<int, int>;

Fallbacks find_fallbacks(const std::vector<Entry>& entries) {
  Fallbacks fallbacks;
  if (std::ranges::none_of(entries, &Entry::fallback)) return fallbacks;
  std::unordered_map<const record::Value*, int> earlier;
  for (int i = 0; i < std::ssize(entries); ++i) {
    if (const auto found = earlier.find(entries[i].fallback); found != earlier.end())
      fallbacks[i] = found->second;
    earlier[entries[i].value.get()] = i;
  }
  return fallbacks;
}

/// For each entry, whether anything but the snapshot and its own nodes refers to it.
std::vector<bool> find_held(const record::Snapshot& snapshot, const Fallbacks& fallbacks) {
  std::vector<std::int64_t> references(snapshot.entries.size(), 1);
  for (const Entry& entry : snapshot.entries) {
    for (const int input : entry.inputs) ++references[input];
  }
  for (const auto& [write, fallback] : fallbacks) ++references[fallback];
  std::vector<bool> held(references.size());
  for (std::size_t i = 0; i < held.size(); ++i)
    held[i] = snapshot.entries[i].value.use_count() > references[i];
  // If another thread has finished a node, references that were counted on have gone.
  std::atomic_thread_fence(std::memory_order_acquire);
  const bool disturbed = std::ranges::any_of(snapshot.entries, [](const Entry& entry) {
    return !entry.buffer && (entry.value->state() != record::Value::State::pending ||
                             entry.value->is_dropped() != entry.is_dropped);
  });
  if (disturbed) held.assign(held.size(), true);
  return held;
}

/// Adds to `alive` the inputs of what stays pending.
std::vector<bool> with_inputs(const std::vector<Entry>& entries, const Fallbacks& fallbacks,
                              const std::vector<bool>& stored, std::vector<bool> alive) {
  for (auto i = static_cast<int>(entries.size()); i-- > 0;) {
    if (stored[i] || !alive[i]) continue;
    for (const int input : entries[i].inputs) alive[input] = true;
    if (fallbacks.contains(i)) alive[fallbacks.at(i)] = true;
  }
  return alive;
}

std::vector<bool> find_roots(const record::Snapshot& snapshot) {
  std::vector<bool> is_root(snapshot.entries.size());
  for (const int root : snapshot.roots) is_root[root] = true;
  return is_root;
}

/// Half of what is left, since the plan needs memory of its own.
double spare_bytes() {
  static const auto machine = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return (std::min(machine, static_cast<double>(device::live_memory_limit())) -
          static_cast<double>(device::memory_use().live_bytes)) /
         2;
}

/// Finds the held values that are likely to be read again. Storing all of them would undo fusion,
/// since a program holds most of its intermediate results in variables.
class ReuseFinder {
 public:
  ReuseFinder(const std::vector<Entry>& entries, const std::vector<bool>& held)
      : entries_(&entries), held_(&held), reasons_(entries.size(), Reason::none) {}

  void add_to(std::vector<bool>& stored) && {
    find_read_again();
    find_read_in_pieces();
    find_carried(stored);
    for (int i = size(); i-- > 0;) {
      if (reasons_[i] == Reason::none || stored[i] || !is_pending(i)) continue;
      stored[i] = !is_free(i) && take_room_for(i);
      if (stored[i]) continue;
      // What it is computed from is the next best thing.
      for (const int input : entry(i).inputs) note(input, Reason::reread);
    }
  }

 private:
  enum class Reason : std::uint8_t { none, reread, carried };

  int size() const { return static_cast<int>(entries_->size()); }
  const Entry& entry(int i) const { return (*entries_)[i]; }
  const ir::Operation& operation(int i) const { return entry(i).value->operation(); }
  bool is_pending(int i) const { return !entry(i).buffer; }
  bool is_held(int i) const { return (*held_)[i] && is_pending(i); }
  /// Whether an earlier evaluation has computed it too.
  bool is_repeated(int i) const { return is_pending(i) && entry(i).value->was_left_pending(); }
  void note(int i, Reason reason) { reasons_[i] = std::max(reasons_[i], reason); }

  /// Nothing if this evaluation has yet to measure it.
  std::optional<double> known_bytes(int i) const {
    auto bytes = static_cast<double>(size_of(operation(i).type.dtype));
    for (const Dim& symbolic : operation(i).type.shape) {
      const Dim size = ir::with_known(symbolic);
      if (!size.is_constant()) return {};
      bytes *= static_cast<double>(size.value());
    }
    return bytes;
  }
  double bytes(int i) const { return known_bytes(i).value_or(0); }
  double most_bytes(int i) const {
    auto bytes = static_cast<double>(size_of(operation(i).type.dtype));
    for (const Dim& size : operation(i).type.shape)
      bytes *= static_cast<double>(ir::with_known(size).max());
    return bytes;
  }

  /// Whether reading it from a buffer of its own would be no cheaper.
  bool is_free(int i) const {
    const ir::Operation& self = operation(i);
    if (self.kind() == OpKind::generator || self.has_results()) return true;
    if (self.op != prim::view && self.op != prim::cast) return false;
    const int input = entry(i).inputs[0];
    const bool grows = known_bytes(input) && bytes(i) > bytes(input);
    return self.op == prim::view ? grows || !is_pending(input) : grows && !is_pending(input);
  }

  void find_read_again() {
    // A value that was held on the last turn of a loop now lives on only behind its successor.
    std::optional<double> largest_replaced;
    bool measures = false;
    for (int i = 0; i < size(); ++i) {
      measures = measures || (is_pending(i) && operation(i).op == prim::measure);
      if (is_repeated(i) && !is_held(i) && !is_free(i))
        largest_replaced = std::max(largest_replaced.value_or(0), bytes(i));
    }
    for (int i = 0; i < size(); ++i) {
      if (!is_held(i)) continue;
      const Dim count = ir::product(operation(i).type.shape);
      // A loop that only asks for sizes carries tensors of such sizes, or counters.
      const bool may_be_state = count.is_constant()
                                    ? (measures && count.value() == 1) ||
                                          (largest_replaced && bytes(i) <= 2 * *largest_replaced)
                                    : measures || largest_replaced;
      if (is_repeated(i) || may_be_state) note(i, Reason::reread);
    }
  }

  /// A large primitive computes its whole result for the sake of one row. Finishing all rows then
  /// costs little, and saves running it again for the next.
  void find_read_in_pieces() {
    std::vector<double> large_behind(size());
    for (int i = 0; i < size(); ++i) {
      if (!is_pending(i)) continue;
      const OpKind kind = operation(i).kind();
      for (const int input : entry(i).inputs)
        large_behind[i] = std::max(large_behind[i], large_behind[input]);
      if (kind == OpKind::large) large_behind[i] = bytes(i);
      if (kind != OpKind::view && kind != OpKind::gather) continue;
      const int whole = entry(i).inputs[0];
      if (is_held(whole) && bytes(i) < bytes(whole) && bytes(whole) <= large_behind[whole])
        note(whole, Reason::reread);
    }
  }

  /// A loop that reads a number on each turn never asks for the tensors that it carries along. They
  /// show in that the same line has made a value which an earlier evaluation has seen.
  void find_carried(const std::vector<bool>& stored) {
    const auto maker = [&](int i) {
      const Location& where = entry(i).value->site().where;
      return std::tuple(where.line(), where.column(), where.file_name(), operation(i).op,
                        operation(i).type.dtype);
    };
    std::unordered_multimap<std::uint32_t, int> by_line;
    for (int i = 0; i < size(); ++i) {
      if (is_held(i) && !stored[i]) by_line.emplace(std::get<0>(maker(i)), i);
    }
    for (int earlier = 0; earlier < size(); ++earlier) {
      if (is_pending(earlier) && !is_repeated(earlier)) continue;
      for (auto [later, end] = by_line.equal_range(std::get<0>(maker(earlier))); later != end;) {
        if (later->second <= earlier || maker(later->second) != maker(earlier)) {
          ++later;
          continue;
        }
        note(later->second,
             is_made_from(later->second, earlier) ? Reason::carried : Reason::reread);
        later = by_line.erase(later);
      }
    }
  }

  /// Whether a large value comes from an earlier one through values of about its own size, as a
  /// loop's state does. An outer product that each turn makes anew from a small state does not.
  bool is_made_from(int later, int earlier) const {
    if (bytes(later) <= kAlwaysAffordableBytes) return true;
    std::vector<bool> leads_to_later(later + 1);
    leads_to_later[later] = true;
    for (int i = later; i > earlier; --i) {
      if (!leads_to_later[i]) continue;
      for (const int input : entry(i).inputs)
        leads_to_later[input] = 2 * bytes(input) >= bytes(later);
    }
    return leads_to_later[earlier];
  }

  double largest_in_memory() {
    if (largest_in_memory_) return *largest_in_memory_;
    double largest = 0;
    for (int i = 0; i < size(); ++i) {
      if (!is_pending(i) || operation(i).kind() == OpKind::large)
        largest = std::max(largest, bytes(i));
    }
    return largest_in_memory_.emplace(largest);
  }

  bool take_room_for(int i) {
    const double needed = most_bytes(i);
    if (needed <= kNegligibleBytes) return true;
    if ((reasons_[i] != Reason::carried || !known_bytes(i)) && needed > kAlwaysAffordableBytes &&
        needed > largest_in_memory())
      return false;
    if (!room_) room_ = spare_bytes();
    if (needed > *room_) return false;
    *room_ -= needed;
    return true;
  }

  const std::vector<Entry>* entries_;
  const std::vector<bool>* held_;
  std::vector<Reason> reasons_;
  std::optional<double> largest_in_memory_;
  std::optional<double> room_;
};

}  // namespace

void mark_results(const record::Snapshot& snapshot, ir::Graph& graph) {
  const std::vector<Entry>& entries = snapshot.entries;
  const Fallbacks fallbacks = find_fallbacks(entries);
  const std::vector<bool> held = find_held(snapshot, fallbacks);
  std::vector<bool> stored = find_roots(snapshot);
  bool has_choice = false;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    stored[i] = stored[i] || (held[i] && is_write(entries[i]));
    has_choice = has_choice || (held[i] && !stored[i] && !entries[i].buffer);
  }
  if (has_choice) ReuseFinder(entries, held).add_to(stored);
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (entries[id].buffer) continue;
    if (stored[id]) graph.outputs.push_back(id);
    if (!stored[id] && held[id]) graph.held.push_back(id);
  }
  const std::vector<bool> survives = with_inputs(entries, fallbacks, stored, held);
  for (const Entry& entry : entries) {
    if (!is_write(entry) || !entries[entry.inputs[0]].buffer) continue;
    const int old = entry.inputs[0];
    graph.parameters[parameter_index(graph[old])].overwritable =
        entries[old].value->is_external() ? entry.value->provenance().is_external_write
                                          : !survives[old];
  }
}

std::vector<bool> find_survivors(const record::Snapshot& snapshot) {
  const Fallbacks fallbacks = find_fallbacks(snapshot.entries);
  return with_inputs(snapshot.entries, fallbacks, find_roots(snapshot),
                     find_held(snapshot, fallbacks));
}

}  // namespace lt::runtime
