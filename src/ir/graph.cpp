#include "ir/graph.h"

#include <algorithm>
#include <sstream>
#include <utility>

namespace lt::ir {

NodeId Graph::add(Operation operation, std::vector<NodeId> inputs, int origin) {
  std::vector<const TensorType*> types;
  types.reserve(inputs.size());
  for (const NodeId input : inputs) types.push_back(&nodes[input].type);
  operation.type = infer_type(operation, types);
  return keep(*this, {std::move(operation), std::move(inputs), origin});
}

NodeId keep(Graph& graph, Node node) {
  graph.nodes.push_back(std::move(node));
  return graph.size() - 1;
}

bool same(const Graph& a, const Graph& b) {
  const auto same_node = [](const Node& x, const Node& y) {
    return x.inputs == y.inputs && x.origin == y.origin && x.device == y.device && same(x, y);
  };
  const auto same_check = [](const SizeCheck& x, const SizeCheck& y) {
    return same(x, y) && x.expectation == y.expectation && x.origin == y.origin;
  };
  return a.outputs == b.outputs && a.held == b.held && a.parameters == b.parameters &&
         a.precision == b.precision && std::ranges::equal(a.nodes, b.nodes, same_node) &&
         std::ranges::equal(a.checks, b.checks, same_check);
}

std::uint64_t hash(const Graph& graph) {
  std::uint64_t result = graph.held.size();
  for (const Node& node : graph.nodes) {
    result = mix(result, hash(node));
    for (const NodeId input : node.inputs) result = mix(result, input);
  }
  for (const NodeId output : graph.outputs) result = mix(result, output);
  return result;
}

Graph rewrite(const Graph& graph, const RewriteRule& rule) {
  Graph result{{}, graph.parameters, graph.checks, graph.outputs, graph.held, graph.precision};
  result.nodes.reserve(graph.nodes.size());
  std::vector<NodeId> moved(graph.nodes.size(), kNoNode);
  const auto follow = [&](std::vector<NodeId>& ids) {
    for (NodeId& id : ids) id = id == kNoNode ? kNoNode : moved[id];
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    follow(node.inputs);
    const NodeId first_added = result.size();
    moved[id] = rule(result, std::move(node), id);
    for (Node& added : std::span(result.nodes).subspan(first_added))
      added.device = graph[id].device;
  }
  follow(result.outputs);
  follow(result.held);
  return result;
}

namespace {

std::string listed(const std::vector<NodeId>& ids) {
  std::string text;
  for (const NodeId id : ids) text += (text.empty() ? " %" : ", %") + std::to_string(id);
  return text;
}

}  // namespace

std::string line_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << '%' << id << " = " << primitive(node.op).name << listed(node.inputs);
  if (node.op == Op::parameter || node.op == Op::result || kind_of(node.op) == OpKind::gather)
    out << " #" << node.option;
  if (node.op == Op::fill) out << ' ' << formula(node.value);
  if (node.op == Op::view || kind_of(node.op) == OpKind::update)
    out << " at " << formula(node.value) << " by " << Shape(node.strides);
  out << " : " << to_string(node.type);
  if (node.device != kCpu) out << " on " << node.device;
  return out.str();
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) text += line_of(graph, id) + '\n';
  return text + "return" + listed(graph.outputs) + '\n';
}

}  // namespace lt::ir
