#pragma once

#include <lt/precision.h>

#include <functional>
#include <string>
#include <vector>

#include "ir/graph/device_id.h"
#include "ir/graph/operation.h"
#include "ir/graph/origin.h"
#include "ir/graph/parameter.h"
#include "ir/graph/size_check.h"

namespace lt::ir {

using NodeId = std::int32_t;
inline constexpr NodeId kNoNode = -1;

struct Node : Operation {
  std::vector<NodeId> inputs;
  Origin origin{};
  /// Where the caller has it. After partitioning, where it is computed.
  DeviceId device = kCpu;
};

/// The compiler's whole input, and so the key of the plan cache. Nodes come after their inputs.
/// Symbols in sizes are slots, whose values come with each run.
struct Graph {
  /// Appends `node` as it is. `GraphBuilder` makes new ones.
  NodeId append(Node node) {
    nodes.push_back(std::move(node));
    return size() - 1;
  }

  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }

  std::vector<Node> nodes;
  std::vector<Parameter> parameters;
  std::vector<SizeCheck> checks;
  std::vector<NodeId> outputs;
  /// Values that the caller would keep if the plan happens to store them. May hold `kNoNode`.
  std::vector<NodeId> held;
  Precision precision = Precision::full;
};

/// A graph inside a node, such as the step of a loop. It runs as a program of its own, with its own
/// slots, and reads nothing but its parameters. See ir/primitives/control_flow.h.
struct Body {
  Graph graph;
  /// What it gives for each of the node's varying sizes.
  std::vector<Dim> sizes;
};

bool same(const Graph& a, const Graph& b);
bool same(const Body& a, const Body& b);
std::uint64_t hash(const Graph& graph);

/// Builds a graph by calling `rule` for each node in order. The node's inputs already refer to the
/// new graph, and the rule returns the node that takes its place there.
using RewriteRule = FunctionRef<NodeId(Graph& result, Node& node, NodeId old_id)>;
Graph rewrite(Graph graph, RewriteRule rule);

/// "%2 = gather %0, %1 axis=0 : f32[3]". The node's bodies follow it, indented.
std::string text_of(const Graph& graph, NodeId id);
/// That of each node, and a line for the outputs.
std::string to_string(const Graph& graph);

}  // namespace lt::ir
