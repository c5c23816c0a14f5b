#include "passes/passes.h"

namespace lt::passes {

ir::Graph remove_dead_code(ir::Graph graph) {
  std::vector<bool> needed(graph.nodes.size());
  for (const ir::NodeId output : graph.outputs) needed[output] = true;
  for (ir::NodeId id = graph.size(); id-- > 0;) {
    if (graph[id].must_run()) needed[id] = true;
    if (!needed[id]) continue;
    for (const ir::NodeId input : graph[id].inputs) needed[input] = true;
  }
  return ir::rewrite(std::move(graph), [&](ir::Graph& result, ir::Node& node, ir::NodeId old_id) {
    return needed[old_id] ? result.append(std::move(node)) : ir::kNoNode;
  });
}

}  // namespace lt::passes
