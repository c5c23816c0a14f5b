#include "runtime/insight/nan_checks.h"

#include <vector>

#include "ir/plan.h"

namespace lt::runtime {
namespace {

using ir::NodeId;
using ir::Op;

bool only_moves(Op op) { return op == Op::view || op == Op::write || op == Op::transfer; }

/// For each node, whether it computes something that leaves its call.
std::vector<bool> find_results(const ir::Graph& graph, const Sites& sites) {
  std::vector<bool> leaves(graph.nodes.size());
  for (const NodeId output : graph.outputs) leaves[output] = true;
  for (NodeId id = graph.size(); id-- > 0;) {
    const ir::Node& node = graph[id];
    for (const NodeId input : node.inputs) {
      leaves[input] = leaves[input] || (leaves[id] && only_moves(node.op)) ||
                      !sites(node.origin).is_same_call(sites(graph[input].origin));
    }
    leaves[id] = (leaves[id] || node.op == Op::parameter) && !only_moves(node.op) &&
                 !has_results(node.op) && is_floating(node.type.dtype);
  }
  return leaves;
}

NodeId add_check(ir::Graph& graph, NodeId id) {
  const ir::Node node = graph[id];
  const auto add = [&](ir::Operation operation, std::vector<NodeId> inputs) {
    return graph.add(std::move(operation), std::move(inputs), node.origin);
  };
  const NodeId flat = add(ir::view_operation(ir::row_major({ir::product(node.type.shape)})), {id});
  const NodeId peak =
      add({Op::reduce_max}, {add({Op::cast, {ir::arithmetic_type(node.type.dtype), {}}}, {flat})});
  using Kind = ir::DataCheck::Kind;
  const Kind kind = node.op == Op::parameter ? Kind::given_nan : Kind::made_nan;
  return add({.op = Op::expect, .option = static_cast<int>(kind)},
             {peak, add({Op::eq}, {peak, peak})});
}

}  // namespace

ir::Graph with_nan_checks(const ir::Graph& graph, const Sites& sites) {
  const std::vector<bool> checked = find_results(graph, sites);
  std::vector<NodeId> checks;
  ir::Graph result = ir::rewrite(graph, [&](ir::Graph& so_far, ir::Node node, NodeId old_id) {
    const NodeId id = keep(so_far, std::move(node));
    if (checked[old_id]) checks.push_back(add_check(so_far, id));
    return id;
  });
  result.outputs.insert(result.outputs.end(), checks.begin(), checks.end());
  return result;
}

}  // namespace lt::runtime
