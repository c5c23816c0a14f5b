#include "runtime/lazy/lazy_graph.h"

#include <unordered_set>
#include <utility>

#include "base/ensure.h"
#include "base/integer.h"
#include "ir/primitives/selection.h"
#include "ir/primitives/structural.h"
#include "record/graphs/slots.h"
#include "runtime/lazy/retention.h"

namespace lt::runtime {
namespace {

using Entry = record::Snapshot::Entry;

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

/// The plan fills the slot of a size that is not yet known.
std::int64_t initial_value(const ir::Factor* symbol, std::int64_t number) {
  return symbol != nullptr && symbol->source ? symbol->source->known().value_or(0) : number;
}

}  // namespace

LazyGraph::LazyGraph(const record::Snapshot& snapshot) {
  const auto new_slot = [&](const ir::Factor* symbol, std::int64_t number, ir::Range /*range*/) {
    slots.push_back(initial_value(symbol, number));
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
  mark_results(snapshot, graph);
}

LazyGraph::LazyGraph(ir::Graph recorded, std::span<const Dim> rests, const SizePattern& pattern,
                     std::vector<std::int64_t> pattern_slots)
    : graph(std::move(recorded)), slots(std::move(pattern_slots)) {
  const auto new_slot = [&](const ir::Factor* symbol, std::int64_t number, ir::Range /*range*/) {
    slots.push_back(initial_value(symbol, number));
    return std::ssize(slots) - 1;
  };
  record::SlotAssigner assigner(new_slot);
  // The bound of a mask's count is the mask's size. It checks nothing, and so may go.
  std::unordered_set<std::int64_t> counts;
  const ir::Replacement unbounded = [&](const ir::Factor& factor) -> std::optional<Dim> {
    if (!factor.is_symbol() || !counts.contains(factor.id)) return {};
    ir::Factor symbol = factor;
    symbol.range.max = kHighest;
    return ir::to_dim(std::move(symbol));
  };
  std::size_t next = 0;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    ir::Node& node = graph.nodes[id];
    if (node.op == prim::measure && graph[node.inputs[0]].op == prim::count)
      counts.insert(ir::as_factor(node.defined_symbol())->id);
    replace_sizes(node, [&](const Dim& /*size*/) {
      const std::size_t i = next++;
      if (rests[i].is_constant()) return pattern.sizes()[i];
      return pattern.sizes()[i] + assigner.size(ir::substitute(rests[i], unbounded));
    });
    if (node.op == prim::parameter) parameters.push_back(id);
    if (node.op == prim::measure)
      measures.emplace_back(id, ir::as_factor(node.defined_symbol())->id);
    assigner.assign_arguments(node, {}, 0, graph);
  }
}

ir::Graph LazyGraph::as_recorded(const record::Snapshot& snapshot) const {
  ir::Graph recorded = graph;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const Entry& entry = snapshot.entries[id];
    static_cast<ir::Operation&>(recorded.nodes[id]) =
        operation_for(entry, entry.buffer ? parameter_index(graph[id]) : 0);
  }
  return recorded;
}

}  // namespace lt::runtime
