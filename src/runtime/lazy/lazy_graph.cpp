#include "runtime/lazy/lazy_graph.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <utility>

#include "base/ensure.h"
#include "ir/primitives/structural.h"
#include "record/slots.h"

namespace lt::runtime {
namespace {

using Entry = record::Snapshot::Entry;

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

/// A loop that reads a size or a number on each turn never evaluates the tensors that it carries
/// along. Were they left pending, each turn would compute all earlier ones again, in a new plan.
/// This gives the most elements of one that is stored although only its readers are asked for.
std::int64_t largest_carried(const record::Snapshot& snapshot, const std::vector<bool>& held,
                             bool measures) {
  constexpr std::int64_t kMostElements = std::int64_t{16} << 20;
  std::int64_t largest = measures ? 1 : 0;
  for (std::size_t i = 0; i < held.size(); ++i) {
    // A value that was held on the last turn, and now lives on only behind its successor.
    const Entry& entry = snapshot.entries[i];
    if (!entry.buffer && !held[i] && entry.value->was_left_pending())
      largest = std::max(largest, ir::product(entry.value->type().shape).max());
  }
  return std::min(largest, kMostElements);
}

bool is_carried(const ir::Node& node, std::int64_t largest) {
  const bool free = node.kind() == ir::OpKind::generator || node.has_results() ||
                    (node.op == prim::view && !is_contiguous(layout_of(node)));
  const Dim count = ir::product(node.type.shape);
  return !free && (!count.is_constant() || (count.value() > 0 && count.value() <= largest));
}

/// `parameter` is the position that the entry gets if it has a buffer.
ir::Operation operation_for(const Entry& entry, std::int64_t parameter) {
  const ir::TensorType& type = entry.value->type();
  if (entry.buffer) return {prim::parameter, ir::ParameterIndex{parameter}, type};
  if (!entry.is_dropped) return entry.value->operation();
  return {prim::view, ir::Strides{ir::row_major(type.shape).strides}, type};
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
void mark_results(const record::Snapshot& snapshot, bool measures, ir::Graph& graph) {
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
    graph.parameters[parameter_index(graph[old])].overwritable =
        entries[old].value->is_external() ? entry.value->provenance().is_external_write
                                          : !survives[old];
  }
}

}  // namespace

LazyGraph::LazyGraph(const record::Snapshot& snapshot) {
  const auto new_slot = [&](const ir::Factor* symbol, std::int64_t number, ir::Range /*range*/) {
    // The plan fills the slot of a size that is not yet known.
    slots.push_back(symbol != nullptr && symbol->source ? symbol->source->known().value_or(0)
                                                        : number);
    return std::ssize(slots) - 1;
  };
  record::SlotAssigner assigner(new_slot);
  graph.nodes.reserve(snapshot.entries.size());
  for (const Entry& entry : snapshot.entries) {
    const record::Value& value = *entry.value;
    ir::Node node{operation_for(entry, std::ssize(parameters)),
                  entry.inputs,
                  {graph.size()},
                  entry.buffer ? entry.buffer->device() : value.device()};
    replace_symbolic(node, [&](const Dim& size) {
      ensure(node.op == prim::measure || !ir::is_open(size), "a trace's symbol is evaluated");
      return assigner.size(size);
    });
    if (entry.buffer) {
      parameters.push_back(graph.size());
    } else if (node.op == prim::measure) {
      measures.emplace_back(graph.size(), ir::as_factor(node.defined_symbol())->id);
    } else if (!entry.is_dropped) {
      assigner.assign_arguments(node, value.provenance(), ir::with_known(value.offset()), graph);
    }
    graph.append(std::move(node));
  }
  place_with_readers(graph);
  graph.parameters.resize(parameters.size());
  mark_results(snapshot, !measures.empty(), graph);
}

}  // namespace lt::runtime
