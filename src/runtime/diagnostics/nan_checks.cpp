#include "runtime/diagnostics/nan_checks.h"

#include <vector>
#include "base/types.h"
#include "ir/graph/graph_builder.h"

namespace lt::runtime {
namespace {

using ir::NodeId;
using ir::Op;

bool only_moves(Op op) { return op == prim::view || op == prim::write || op == prim::transfer; }

/// For each node that only shows a parameter's elements, with perhaps some others, that parameter.
std::vector<NodeId> find_bases(const ir::Graph& graph) {
  std::vector<NodeId> bases(graph.nodes.size(), ir::kNoNode);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == prim::parameter) bases[id] = id;
    if (only_moves(graph[id].op)) bases[id] = bases[graph[id].inputs[0]];
  }
  return bases;
}

/// For each node, whether it computes something that leaves its call, or is the part of an input
/// that some arithmetic reads.
std::vector<bool> find_checked(const ir::Graph& graph, const record::Sites& sites,
                               const std::vector<NodeId>& bases) {
  std::vector<bool> leaves(graph.nodes.size());
  std::vector<bool> is_operand(graph.nodes.size());
  for (const NodeId output : graph.outputs) leaves[output] = true;
  std::vector<bool> checked(graph.nodes.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    const ir::Node& node = graph[id];
    for (const NodeId input : node.inputs) {
      leaves[input] = leaves[input] || (leaves[id] && only_moves(node.op)) ||
                      !sites(node.origin).is_same_call(sites(graph[input].origin));
      is_operand[input] = is_operand[input] || !only_moves(node.op);
    }
    const bool is_result = leaves[id] && !only_moves(node.op) && !node.has_results();
    checked[id] =
        is_floating(node.type.dtype) && (bases[id] != ir::kNoNode ? is_operand[id] : is_result);
  }
  return checked;
}

NodeId add_check(ir::Graph& graph, NodeId id, ir::DataCheck::Kind kind, ir::Origin origin) {
  ir::GraphBuilder builder(graph, origin, graph[id].device);
  const ir::Expr x = builder[id];
  const ir::Expr peak = flat(x).to(arithmetic_type(x.dtype())).reduced(prim::reduce_max);
  return builder.finish(expect(peak, apply(prim::eq, peak, peak), kind));
}

}  // namespace

ir::Graph with_nan_checks(const ir::Graph& graph, const record::Sites& sites) {
  using Kind = ir::DataCheck::Kind;
  const std::vector<NodeId> bases = find_bases(graph);
  const std::vector<bool> checked = find_checked(graph, sites, bases);
  std::vector<NodeId> checks;
  ir::Graph result = ir::rewrite(graph, [&](ir::Graph& so_far, ir::Node& node, NodeId old_id) {
    const NodeId id = so_far.append(std::move(node));
    const bool given = bases[old_id] != ir::kNoNode;
    if (checked[old_id])
      checks.push_back(add_check(so_far, id, given ? Kind::given_nan : Kind::made_nan,
                                 graph[given ? bases[old_id] : old_id].origin));
    return id;
  });
  result.outputs.insert(result.outputs.end(), checks.begin(), checks.end());
  return result;
}

}  // namespace lt::runtime
