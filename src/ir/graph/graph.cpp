#include "ir/graph/graph.h"

#include <algorithm>
#include <utility>

namespace lt::ir {
namespace {

std::string listed(const std::vector<NodeId>& ids) {
  std::string text;
  for (const NodeId id : ids) text += (text.empty() ? " %" : ", %") + std::to_string(id);
  return text;
}

std::string text_of(const Body& body) {
  std::string lines = to_string(body.graph);
  lines.pop_back();
  if (!body.sizes.empty()) lines += " with sizes " + lt::to_string(Shape(body.sizes));
  std::string text = "\n  {\n    ";
  for (const char c : lines) text += c == '\n' ? "\n    " : std::string(1, c);
  return text + "\n  }";
}

}  // namespace

bool same(const Graph& a, const Graph& b) {
  const auto same_node = [](const Node& x, const Node& y) {
    return x.inputs == y.inputs && x.origin == y.origin && x.device == y.device && same(x, y);
  };
  const auto same_check = [](const SizeCheck& x, const SizeCheck& y) {
    return same(x, y) && x.expectation == y.expectation && x.got == y.got && x.origin == y.origin;
  };
  return a.outputs == b.outputs && a.held == b.held && a.parameters == b.parameters &&
         a.precision == b.precision && std::ranges::equal(a.nodes, b.nodes, same_node) &&
         std::ranges::equal(a.checks, b.checks, same_check);
}

bool same(const Body& a, const Body& b) { return same(a.graph, b.graph) && same(a.sizes, b.sizes); }

std::uint64_t hash(const Graph& graph) {
  std::uint64_t result = graph.held.size();
  for (const Node& node : graph.nodes) {
    result = mix(result, hash(node));
    for (const NodeId input : node.inputs) result = mix(result, input);
  }
  for (const NodeId output : graph.outputs) result = mix(result, output);
  return result;
}

Graph rewrite(Graph graph, RewriteRule rule) {
  std::vector<Node> old = std::exchange(graph.nodes, {});
  graph.nodes.reserve(old.size());
  std::vector<NodeId> moved(old.size(), kNoNode);
  const auto follow = [&](std::vector<NodeId>& ids) {
    for (NodeId& id : ids) id = id == kNoNode ? kNoNode : moved[id];
  };
  for (NodeId id = 0; id < std::ssize(old); ++id) {
    follow(old[id].inputs);
    moved[id] = rule(graph, old[id], id);
  }
  follow(graph.outputs);
  follow(graph.held);
  return graph;
}

std::string text_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::string text = "%" + std::to_string(id) + " = " + std::string(node.op->name) +
                     listed(node.inputs) + node.attributes.text();
  if (!node.has_results()) text += " : " + to_string(node.type);
  if (node.device != kCpu) text += " on " + std::to_string(node.device);
  node.attributes.for_each_field([&](const Field& field) {
    if (const auto* bodies = std::get_if<std::vector<BodyRef>*>(&field.value)) {
      for (const BodyRef& body : **bodies) text += text_of(*body);
    }
  });
  return text;
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) text += text_of(graph, id) + '\n';
  return text + "return" + listed(graph.outputs) + '\n';
}

}  // namespace lt::ir
