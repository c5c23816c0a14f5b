#include "runtime/lazy_graph.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <utility>

namespace lt::runtime {
namespace {

using Entry = Snapshot::Entry;

/// Turns numbers into slots.
class Slots {
 public:
  explicit Slots(std::vector<std::int64_t>& values) : values_(&values) {}

  Dim scalar(std::int64_t bits) { return make(bits, {}); }

  /// Uses of one tensor share a slot, so the compiler sees that `x[i] += 1` reads what it writes.
  Dim offset(std::uint64_t tensor, const ir::Layout& layout, const Shape& storage, bool fusable) {
    const std::int64_t room = (ir::product(storage) - 1 - reach(layout)).value();
    if (room <= 0 || ir::same(ir::product(layout.sizes), 0)) return 0;
    Known& known = by_tensor_[tensor];
    if (!ir::same(known.layout.offset, layout.offset) ||
        !ir::same(known.layout.sizes, layout.sizes) ||
        !ir::same(known.layout.strides, layout.strides) || known.symbolic.is_constant()) {
      known = {layout, fusable ? by_dimension(layout, storage) : 0};
      if (known.symbolic.is_constant()) known.symbolic = make(layout.offset.value(), {0, room});
    }
    return known.symbolic;
  }

 private:
  struct Known {
    ir::Layout layout;
    Dim symbolic;
  };

  Dim make(std::int64_t value, ir::Range range) {
    if (range.min == range.max) return value;
    values_->push_back(value);
    return ir::slot_symbol(std::ssize(*values_) - 1, range);
  }

  /// A start for each dimension of the storage, bounded so that the view never runs over its end.
  /// That lets a loop reach through the view without dividing. 0 if the view is no such box.
  Dim by_dimension(const ir::Layout& layout, const Shape& storage) {
    const std::vector<Dim> units = ir::row_major(storage).strides;
    const auto digit = [&](const Dim& distance, std::size_t i) {
      return distance.value() / units[i].value() % storage[i].value();
    };
    std::vector<std::int64_t> room;
    for (std::size_t i = 0; i < storage.size(); ++i) {
      room.push_back(storage[i].value() - 1);
      for (std::size_t k = 0; k < layout.sizes.size(); ++k) {
        room[i] -= (layout.sizes[k].value() - 1) * digit(layout.strides[k], i);
      }
      if (digit(layout.offset, i) > room[i]) return 0;
    }
    Dim sum = 0;
    for (std::size_t i = 0; i < storage.size(); ++i) {
      sum = sum + make(digit(layout.offset, i), {0, room[i]}) * units[i];
    }
    return sum;
  }

  std::vector<std::int64_t>* values_;
  std::unordered_map<std::uint64_t, Known> by_tensor_;
};

bool is_write(const Entry& entry) {
  return !entry.buffer && edits_operand(entry.value->operation().op);
}

/// For each entry, whether anything but the snapshot and its own nodes refers to it.
std::vector<bool> find_held(const Snapshot& snapshot) {
  std::vector<std::int64_t> references(snapshot.entries.size(), 1);
  for (const Entry& entry : snapshot.entries) {
    for (const int input : entry.inputs) ++references[input];
  }
  std::vector<bool> held(references.size());
  for (std::size_t i = 0; i < held.size(); ++i)
    held[i] = snapshot.entries[i].value.use_count() > references[i];
  // If another thread has finished a node, references that were counted on have gone.
  std::atomic_thread_fence(std::memory_order_acquire);
  const bool disturbed = std::ranges::any_of(snapshot.entries, [](const Entry& entry) {
    return !entry.buffer && entry.value->state() != Value::State::pending;
  });
  if (disturbed) held.assign(held.size(), true);
  return held;
}

/// Says what must be stored, what may be, and which buffers nobody will miss.
void mark_results(const Snapshot& snapshot, ir::Graph& graph) {
  const std::vector<Entry>& entries = snapshot.entries;
  std::vector<bool> survives = find_held(snapshot);
  std::vector<bool> stored(entries.size());
  for (const int root : snapshot.roots) stored[root] = true;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (entries[id].buffer) continue;
    stored[id] = stored[id] || (survives[id] && is_write(entries[id]));
    if (stored[id]) graph.outputs.push_back(id);
    if (!stored[id] && survives[id]) graph.held.push_back(id);
  }
  // What stays pending keeps its inputs alive.
  for (ir::NodeId id = graph.size(); id-- > 0;) {
    if (stored[id] || !survives[id]) continue;
    for (const int input : entries[id].inputs) survives[input] = true;
  }
  for (const Entry& entry : entries) {
    if (!is_write(entry) || !entries[entry.inputs[0]].buffer) continue;
    graph.parameters[graph[entry.inputs[0]].option].overwritable = !survives[entry.inputs[0]];
  }
}

}  // namespace

LazyGraph::LazyGraph(const Snapshot& snapshot) {
  Slots numbers(slots);
  graph.nodes.reserve(snapshot.entries.size());
  for (const Entry& entry : snapshot.entries) {
    const Value& value = *entry.value;
    if (entry.buffer) {
      keep(graph, {{.type = value.type(), .option = std::ssize(parameters)}, {}, graph.size()});
      parameters.push_back(graph.size() - 1);
      continue;
    }
    ir::Node node{value.operation(), entry.inputs, graph.size()};
    if (value.provenance().from_caller) node.value = numbers.scalar(node.value.value());
    if (value.provenance().tensor != 0) {
      const ir::Node& storage = graph[node.inputs[0]];
      const Shape& sizes =
          node.op == ir::Op::view ? node.type.shape : graph[node.inputs[1]].type.shape;
      node.value = numbers.offset(value.provenance().tensor, {sizes, node.strides, node.value},
                                  storage.type.shape,
                                  storage.op != ir::Op::parameter && !edits_operand(storage.op));
    }
    keep(graph, std::move(node));
  }
  graph.parameters.resize(parameters.size());
  mark_results(snapshot, graph);
}

}  // namespace lt::runtime
