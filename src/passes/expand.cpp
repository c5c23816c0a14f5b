// `expand` and `decompose`, which both replace nodes by their definitions.

#include <algorithm>

#include "passes/expand.h"

#include "ir/graph/graph_builder.h"
#include "ir/primitives/control_flow.h"
#include "passes/device_query.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::OpKind;

/// Gives the nodes of the bodies this node's device, precision and origin, and expands them.
void expand_bodies(const ir::Graph& graph, ir::Node& node, const Devices& devices) {
  ir::ControlFlow flow = node.as<ir::ControlFlow>();
  for (ir::BodyRef& body : flow.bodies) {
    ir::Graph inner = body->graph;
    inner.precision = graph.precision;
    for (ir::Node& part : inner.nodes) {
      part.origin = node.origin.nested(part.origin);
      part.device = node.device;
    }
    for (ir::SizeCheck& check : inner.checks) check.origin = node.origin.nested(check.origin);
    body = std::make_shared<ir::Body>(
        ir::Body{expand(choose_layouts(std::move(inner), devices), devices), body->sizes});
  }
  node.attributes = std::move(flow);
}

NodeId append_expanded(ir::Graph& graph, ir::Node& node, const Devices& devices) {
  if (has_bodies(node)) expand_bodies(graph, node, devices);
  if (!must_expand(graph, node, devices)) return graph.append(std::move(node));
  return append_definition(graph, node,
                           [&](ir::Node& part) { return append_expanded(graph, part, devices); });
}

bool is_refused_but_defined(const ir::Graph& graph, const ir::Node& node, const Devices& devices) {
  return node.op->definition != nullptr && !refusal(graph, node, devices(node.device)).empty();
}

NodeId append_decomposed(ir::Graph& graph, ir::Node& node, const Devices& devices) {
  if (!is_refused_but_defined(graph, node, devices)) return graph.append(std::move(node));
  const NodeId first = graph.size();
  const NodeId defined = append_definition(
      graph, node, [&](ir::Node& part) { return append_decomposed(graph, part, devices); });
  const auto is_taken = [&](const ir::Node& part) {
    return refusal(graph, part, devices(node.device)).empty();
  };
  // The CPU's one kernel is better than a definition that falls back in part. It has kernels for
  // few composites, though.
  if (defined != ir::kNoNode &&
      (node.kind() == OpKind::composite ||
       std::ranges::all_of(std::span(graph.nodes).subspan(first), is_taken)))
    return defined;
  graph.nodes.resize(first);
  return graph.append(std::move(node));
}

}  // namespace

NodeId append_definition(ir::Graph& graph, const ir::Node& node,
                         FunctionRef<NodeId(ir::Node&)> place) {
  if (node.op->definition == nullptr) return ir::kNoNode;
  ir::GraphBuilder builder(graph, node);
  const std::optional<ir::Expr> result = node.op->definition(node, builder.operands_of(node));
  return result ? builder.finish(*result, place) : ir::kNoNode;
}

bool must_expand(const ir::Graph& graph, const ir::Node& node, const Devices& devices) {
  if (node.kind() != OpKind::composite) return false;
  const ir::Abilities& device = devices(node.device);
  return !device.has_kernel_for(node.op) || !refusal(graph, node, device).empty();
}

ir::Graph expand(ir::Graph graph, const Devices& devices) {
  return ir::rewrite(std::move(graph), [&](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    return append_expanded(result, node, devices);
  });
}

ir::Graph decompose(ir::Graph graph, const Devices& devices) {
  const auto changes = [&](const ir::Node& node) {
    return is_refused_but_defined(graph, node, devices);
  };
  if (std::ranges::none_of(graph.nodes, changes)) return graph;
  return ir::rewrite(std::move(graph), [&](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    return append_decomposed(result, node, devices);
  });
}

}  // namespace lt::passes
