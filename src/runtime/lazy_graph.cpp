#include "runtime/lazy_graph.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <utility>

#include "ir/ensure.h"
#include "ir/integer.h"

namespace lt::runtime {
namespace {

using Entry = Snapshot::Entry;

/// Turns numbers into slots.
class Slots {
 public:
  explicit Slots(std::vector<std::int64_t>& values) : values_(&values) {}

  Dim scalar(std::int64_t bits) { return make(bits, {}); }

  /// With a slot for each symbol. It holds the number if that is known, and else the plan fills it.
  Dim size(const Dim& size) {
    return ir::substitute(size, [&](const ir::Factor& factor) -> std::optional<Dim> {
      if (!factor.is_symbol()) return std::nullopt;
      const auto [entry, fresh] = by_symbol_.try_emplace(factor.id);
      if (fresh) {
        values_->push_back(factor.source ? factor.source->known().value_or(0) : 0);
        entry->second = ir::slot_symbol(std::ssize(*values_) - 1, factor.range);
      }
      return entry->second;
    });
  }

  /// Uses of one tensor share a slot, so the compiler sees that `x[i] += 1` reads what it writes.
  /// `layout` and `storage` have slots already, and `number` is the offset if that is known.
  Dim offset(std::uint64_t tensor, const ir::Layout& layout, const Dim& number,
             const Shape& storage, bool fusable) {
    const Dim room = ir::product(storage) - 1 - reach(layout);
    if (room.max() <= 0 || ir::same(ir::product(layout.sizes), 0)) return 0;
    bool fixed = std::ranges::all_of(storage, &Dim::is_constant);
    for_each_size(layout, [&](const Dim& size) { fixed = fixed && size.is_constant(); });
    // Whether a symbolic view has room to move is not known, and most at 0 are mere reshapes.
    if (!number.is_constant() || (!fixed && ir::same(layout.offset, 0))) return layout.offset;

    Known& known = by_tensor_[tensor];
    if (!ir::same(known.layout.offset, layout.offset) ||
        !ir::same(known.layout.sizes, layout.sizes) ||
        !ir::same(known.layout.strides, layout.strides) || known.symbolic.is_constant()) {
      known = {layout, fixed && fusable ? by_dimension(layout, storage) : 0};
      if (known.symbolic.is_constant())
        known.symbolic = make(number.value(), {0, fixed ? room.value() : ir::kHighest});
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
  std::unordered_map<std::int64_t, Dim> by_symbol_;
};

bool is_write(const Entry& entry) {
  return !entry.buffer && edits_operand(entry.value->operation().op);
}

/// For each entry whose fallback is in the snapshot too, the position of that.
using Fallbacks = std::unordered_map<int, int>;

Fallbacks find_fallbacks(const std::vector<Entry>& entries) {
  Fallbacks fallbacks;
  if (std::ranges::none_of(entries, &Entry::fallback)) return fallbacks;
  std::unordered_map<const Value*, int> earlier;
  for (int i = 0; i < std::ssize(entries); ++i) {
    if (const auto found = earlier.find(entries[i].fallback); found != earlier.end())
      fallbacks[i] = found->second;
    earlier[entries[i].value.get()] = i;
  }
  return fallbacks;
}

/// For each entry, whether anything but the snapshot and its own nodes refers to it.
std::vector<bool> find_held(const Snapshot& snapshot, const Fallbacks& fallbacks) {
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
    return !entry.buffer && (entry.value->state() != Value::State::pending ||
                             entry.value->is_dropped() != entry.is_dropped);
  });
  if (disturbed) held.assign(held.size(), true);
  return held;
}

/// A loop that reads a size or a number on each turn never evaluates the tensors that it carries
/// along. Were they left pending, each turn would compute all earlier ones again, in a new plan.
/// This gives the most elements of one that is stored although only its readers are asked for.
std::int64_t largest_carried(const Snapshot& snapshot, const std::vector<bool>& held,
                             bool measures) {
  constexpr std::int64_t kMostElements = std::int64_t{16} << 20;
  std::int64_t largest = measures ? 1 : 0;
  for (std::size_t i = 0; i < held.size(); ++i) {
    // A value that was held on the last turn, and now lives on only behind its successor.
    const Entry& entry = snapshot.entries[i];
    if (!entry.buffer && !held[i] && entry.value->was_passed_over())
      largest = std::max(largest, ir::product(entry.value->type().shape).max());
  }
  return std::min(largest, kMostElements);
}

bool is_carried(const ir::Node& node, std::int64_t largest) {
  const bool free = kind_of(node.op) == ir::OpKind::generator || has_results(node.op) ||
                    (node.op == ir::Op::view && !is_contiguous(layout_of(node)));
  const Dim count = ir::product(node.type.shape);
  return !free && (!count.is_constant() || (count.value() > 0 && count.value() <= largest));
}

/// Gives a device to the nodes that come from no tensor.
void place_with_readers(ir::Graph& graph) {
  for (ir::NodeId id = graph.size(); id-- > 0;) {
    ir::Node& node = graph.nodes[id];
    if (node.device == ir::kAnyDevice) node.device = ir::kCpu;
    for (const ir::NodeId input : node.inputs) {
      if (graph[input].device == ir::kAnyDevice) graph.nodes[input].device = node.device;
    }
  }
}

/// Says what must be stored, what may be, and which buffers nobody will miss.
void mark_results(const Snapshot& snapshot, bool measures, ir::Graph& graph) {
  const std::vector<Entry>& entries = snapshot.entries;
  const Fallbacks fallbacks = find_fallbacks(entries);
  std::vector<bool> survives = find_held(snapshot, fallbacks);
  const std::int64_t largest = largest_carried(snapshot, survives, measures);
  std::vector<bool> stored(entries.size());
  for (const int root : snapshot.roots) stored[root] = true;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (entries[id].buffer) continue;
    stored[id] =
        stored[id] || (survives[id] && (is_write(entries[id]) || is_carried(graph[id], largest)));
    if (stored[id]) graph.outputs.push_back(id);
    if (!stored[id] && survives[id]) graph.held.push_back(id);
  }
  // What stays pending keeps its inputs alive.
  for (ir::NodeId id = graph.size(); id-- > 0;) {
    if (stored[id] || !survives[id]) continue;
    for (const int input : entries[id].inputs) survives[input] = true;
    if (fallbacks.contains(id)) survives[fallbacks.at(id)] = true;
  }
  for (const Entry& entry : entries) {
    if (!is_write(entry) || !entries[entry.inputs[0]].buffer) continue;
    const int old = entry.inputs[0];
    graph.parameters[graph[old].option].overwritable =
        entries[old].value->is_external() ? entry.value->provenance().is_external_write
                                          : !survives[old];
  }
}

}  // namespace

LazyGraph::LazyGraph(const Snapshot& snapshot) {
  Slots numbers(slots);
  graph.nodes.reserve(snapshot.entries.size());
  for (const Entry& entry : snapshot.entries) {
    const Value& value = *entry.value;
    ir::Node node{entry.buffer
                      ? ir::Operation{.type = value.type(), .option = std::ssize(parameters)}
                      : value.operation(),
                  entry.inputs, graph.size()};
    if (entry.is_dropped) {
      static_cast<ir::Operation&>(node) = view_operation(ir::row_major(value.type().shape));
      node.type = value.type();
    }
    for_each_size(node, [&](Dim& size) {
      if (size.is_constant()) return;
      ir::ensure(node.op == ir::Op::measure || !ir::is_open(size), "a trace's symbol is evaluated");
      size = numbers.size(size);
    });
    node.device = entry.buffer ? entry.buffer->device() : value.device();
    if (entry.buffer) {
      parameters.push_back(keep(graph, std::move(node)));
      continue;
    }
    if (node.op == ir::Op::measure)
      measures.emplace_back(node.origin, ir::as_factor(node.value)->id);
    if (value.provenance().from_caller && node.value.is_constant())
      node.value = numbers.scalar(node.value.value());
    if (value.provenance().tensor != 0 && !entry.is_dropped) {
      const ir::Node& storage = graph[node.inputs[0]];
      const Shape& sizes =
          node.op == ir::Op::view ? node.type.shape : graph[node.inputs[1]].type.shape;
      node.value = numbers.offset(value.provenance().tensor, {sizes, node.strides, node.value},
                                  ir::with_known(value.operation().value), storage.type.shape,
                                  storage.op != ir::Op::parameter && !edits_operand(storage.op));
    }
    keep(graph, std::move(node));
  }
  place_with_readers(graph);
  graph.parameters.resize(parameters.size());
  mark_results(snapshot, !measures.empty(), graph);
}

}  // namespace lt::runtime
