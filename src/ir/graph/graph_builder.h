#pragma once

#include <list>

#include "ir/graph/expr.h"
#include "ir/graph/graph.h"

namespace lt::ir {

/// While one lives, this thread's expressions become nodes for the end of a graph. They are kept
/// aside until `finish`, so a pass may look at them first, or drop them.
class GraphBuilder final : Builder {
 public:
  GraphBuilder(Graph& graph, Origin origin, DeviceId device)
      : graph_(&graph), origin_(origin), device_(device) {}
  /// For nodes that take the place of `node`.
  GraphBuilder(Graph& graph, const Node& node) : GraphBuilder(graph, node.origin, node.device) {}

  /// A node of the graph, which must not change until `finish`.
  Expr operator[](NodeId id) const { return {{nullptr, id}, (*graph_)[id].type}; }
  std::vector<Expr> operands_of(const Node& node) const;

  /// Appends the new nodes, after which no expression is valid. Returns the node of `result`.
  NodeId finish(const Expr& result);
  /// The same, where `place` appends each new node or something in its stead.
  NodeId finish(const Expr& result, FunctionRef<NodeId(Node&)> place);

 private:
  Expr add(Operation operation, Operands operands) override;

  Graph* graph_;
  Origin origin_;
  DeviceId device_;
  std::list<Node> added_;  ///< Expressions point at their types, so they must not move.
  Scope scope_{*this};
};

}  // namespace lt::ir
