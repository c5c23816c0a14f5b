#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <optional>
#include "ir/primitives/structural.h"
#include "passes/device_query.h"
#include "passes/minimum_cut.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::DeviceId;
using ir::kCpu;
using ir::NodeId;
using ir::OpKind;

/// For a node that leaves its device, the origin of the refused node that it goes along with.
using Cause = std::optional<ir::Origin>;

/// Whether each device can have its own, with no transfer.
bool is_everywhere(const ir::Graph& graph, const ir::Node& node) {
  return node.kind() == OpKind::generator ||
         (node.op == prim::parameter && graph.parameters[parameter_index(node)].constant);
}

/// Whether computing it costs about as much as moving it, so that it may go to either side.
bool is_light(const ir::Node& node) {
  const OpKind kind = node.kind();
  return kind == OpKind::view || kind == OpKind::elementwise || kind == OpKind::gather ||
         kind == OpKind::reduction;
}

/// The number of transfers counts first, and then their sizes.
std::int64_t cost_of_moving(const ir::TensorType& type) {
  return (std::int64_t{1} << 24) +
         std::bit_width(static_cast<std::uint64_t>(ir::product(type.shape).max()));
}

/// For each node, whether it leaves its device.
std::vector<bool> choose_sides(const ir::Graph& graph, const std::vector<bool>& refused) {
  MinimumCut cut;
  const auto home = [&](NodeId id) {
    return graph[id].device == kCpu ? MinimumCut::kSource : MinimumCut::kSink;
  };
  std::vector<int> vertices;
  std::vector<std::vector<int>> users(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    const int wanted = refused[id] ? MinimumCut::kSource : home(id);
    vertices.push_back(wanted == MinimumCut::kSink && is_light(node) ? cut.add_vertex() : wanted);
    if (node.op == prim::measure) continue;  // It reads its number from either side.
    // The caller's own move starts where the caller has the tensor.
    for (const NodeId input : node.inputs)
      users[input].push_back(node.op == prim::transfer ? home(input) : vertices[id]);
  }
  for (const NodeId output : graph.outputs) users[output].push_back(home(output));
  for (NodeId id = 0; id < graph.size(); ++id) {
    std::vector<int>& set = users[id];
    set.push_back(vertices[id]);
    const bool open = std::ranges::max(set) > MinimumCut::kSink;
    if (open && !is_everywhere(graph, graph[id])) cut.add_set(set, cost_of_moving(graph[id].type));
  }
  const std::vector<bool> on_cpu = std::move(cut).solve();
  std::vector<bool> leaves(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id)
    leaves[id] = on_cpu[vertices[id]] && graph[id].device != kCpu;
  return leaves;
}

/// The nearest refused node counts as the cause.
std::vector<Cause> find_causes(const ir::Graph& graph, const std::vector<bool>& refused,
                               const std::vector<bool>& leaves) {
  std::vector<std::vector<NodeId>> readers(graph.nodes.size());
  std::vector<Cause> causes(graph.nodes.size());
  std::vector<NodeId> queue;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId input : graph[id].inputs) readers[input].push_back(id);
    if (!refused[id]) continue;
    causes[id] = graph[id].origin;
    queue.push_back(id);
  }
  // The search passes through nodes that stay: two that leave may share only an operand.
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeId id = queue[next];
    for (const auto* neighbours : {&graph[id].inputs, &std::as_const(readers[id])}) {
      for (const NodeId other : *neighbours) {
        if (causes[other]) continue;
        causes[other] = causes[id];
        queue.push_back(other);
      }
    }
  }
  for (NodeId id = 0; id < graph.size(); ++id) causes[id] = leaves[id] ? causes[id] : Cause();
  return causes;
}

/// Writes the graph again, with each node where it is computed.
class Placer {
 public:
  /// A node with a cause goes to the CPU.
  Placer(const ir::Graph& graph, const Devices& devices, std::vector<Cause> causes)
      : graph_(&graph),
        devices_(&devices),
        causes_(std::move(causes)),
        result_{{}, graph.parameters, graph.checks, {}, {}, graph.precision},
        original_(graph.nodes.size()) {}

  ir::Graph run() && {
    for (NodeId id = 0; id < graph_->size(); ++id) add(id);
    for (const NodeId id : graph_->outputs) {
      const ir::Node& node = (*graph_)[id];
      result_.outputs.push_back(at(id, node.defines_symbol() ? kCpu : node.device, id));
    }
    for (const NodeId id : graph_->held) {
      const auto copy =
          id == ir::kNoNode ? copies_.end() : copies_.find({original_[id], (*graph_)[id].device});
      result_.held.push_back(copy == copies_.end() ? ir::kNoNode : copy->second);
    }
    return std::move(result_);
  }

 private:
  DeviceId place_of(NodeId id) const {
    return causes_[id] || (*graph_)[id].defines_symbol() ? kCpu : (*graph_)[id].device;
  }

  void add(NodeId id) {
    ir::Node node = (*graph_)[id];
    // The caller's move is one more name for its operand, which is copied where it is read.
    original_[id] = node.op == prim::transfer ? original_[node.inputs[0]] : id;
    if (node.op == prim::transfer || is_everywhere(*graph_, node)) return;
    node.device = place_of(id);
    for (NodeId& input : node.inputs) {
      const bool in_place =
          node.op == prim::measure && !is_everywhere(*graph_, (*graph_)[original_[input]]);
      input = at(input, in_place ? place_of(original_[input]) : node.device, id);
    }
    copies_[{id, place_of(id)}] = result_.append(std::move(node));
  }

  /// The value `id` in the memory of `device`, for the node `reader`.
  NodeId at(NodeId id, DeviceId device, NodeId reader) {
    const NodeId source = original_[id];
    if (const auto copy = copies_.find({source, device}); copy != copies_.end())
      return copy->second;
    ir::Node node = (*graph_)[source];
    const bool everywhere = is_everywhere(*graph_, node);
    if (!everywhere || (device != kCpu && !refusal(*graph_, node, (*devices_)(device)).empty())) {
      // Two devices have only the CPU in common.
      const NodeId from = at(id, device == kCpu ? place_of(source) : kCpu, reader);
      const Cause cause = causes_[device == kCpu ? reader : source];
      node = {{prim::transfer, ir::TransferTarget{device}, node.type},
              {from},
              cause.value_or((*graph_)[id].origin)};
    } else if (node.op == prim::parameter) {
      result_.parameters.push_back({.constant = true, .copy_of = parameter_index(node)});
      node.attributes = ir::ParameterIndex{std::ssize(result_.parameters) - 1};
    }
    node.device = device;
    return copies_[{source, device}] = result_.append(std::move(node));
  }

  const ir::Graph* graph_;
  const Devices* devices_;
  std::vector<Cause> causes_;
  ir::Graph result_;
  std::vector<NodeId> original_;
  std::map<std::pair<NodeId, DeviceId>, NodeId> copies_;
};

}  // namespace

ir::Graph partition(ir::Graph graph, const Devices& devices, std::vector<ir::Fallback>& fallbacks) {
  const auto needs_placing = [](const ir::Node& node) {
    return node.device != kCpu || node.op == prim::transfer;
  };
  if (std::ranges::none_of(graph.nodes, needs_placing)) return graph;

  std::vector<bool> refused;
  for (const ir::Node& node : graph.nodes) {
    std::string reason = node.device == kCpu ? "" : refusal(graph, node, devices(node.device));
    refused.push_back(node.op == prim::result ? refused[node.inputs[0]] : !reason.empty());
    if (!reason.empty()) fallbacks.push_back({node.origin, std::move(reason)});
  }
  std::vector<Cause> causes = fallbacks.empty()
                                  ? std::vector<Cause>(graph.nodes.size())
                                  : find_causes(graph, refused, choose_sides(graph, refused));
  return Placer(graph, devices, std::move(causes)).run();
}

}  // namespace lt::passes
