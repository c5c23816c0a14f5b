#pragma once

#include <lt/precision.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ir/device_id.h"
#include "ir/parameter.h"
#include "ir/primitives.h"
#include "ir/size_check.h"

namespace lt::ir {

using NodeId = std::int32_t;
inline constexpr NodeId kNoNode = -1;

struct Node : Operation {
  std::vector<NodeId> inputs;
  /// Tells the caller which of its operators this node came from, when something goes wrong.
  int origin = 0;
  /// Where the caller has it. After partitioning, where it is computed.
  DeviceId device = kCpu;
};

/// The compiler's whole input, and so the key of the plan cache. Nodes come after their inputs.
/// Symbols in sizes are slots, whose values come with each run.
struct Graph {
  /// Appends a node, with the type that its shape rule gives.
  NodeId add(Operation operation, std::vector<NodeId> inputs, int origin);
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

bool same(const Graph& a, const Graph& b);
std::uint64_t hash(const Graph& graph);

/// Builds a graph by calling `rule` for each node in order. The node's inputs already refer to the
/// new graph, and the rule returns the node that takes its place there. What it adds is on the
/// node's device.
using RewriteRule = std::function<NodeId(Graph& result, Node node, NodeId old_id)>;
Graph rewrite(const Graph& graph, const RewriteRule& rule);

/// Appends `node` as it is.
NodeId keep(Graph& graph, Node node);

/// "%2 = add %0, %1 : f32[3]".
std::string line_of(const Graph& graph, NodeId id);
/// A line for each node, and one for the outputs.
std::string to_string(const Graph& graph);

}  // namespace lt::ir
