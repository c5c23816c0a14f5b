#include <unordered_map>
#include <utility>

#include "base/types.h"
#include "ir/primitives/control_flow.h"
#include "passes/masked_update.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::NodeId;

/// The operand, or its operand, if the conversion gives that back unchanged.
NodeId undone_cast(const ir::Graph& graph, const ir::Node& cast) {
  const ir::Node& input = graph[cast.inputs[0]];
  if (input.type.dtype == cast.type.dtype) return cast.inputs[0];
  const bool round_trip = input.op == prim::cast &&
                          graph[input.inputs[0]].type.dtype == cast.type.dtype &&
                          holds_all(input.type.dtype, cast.type.dtype);
  return round_trip ? input.inputs[0] : ir::kNoNode;
}

}  // namespace

ir::Graph simplify(ir::Graph graph) {
  std::unordered_multimap<std::uint64_t, NodeId> seen;
  return ir::rewrite(std::move(graph), [&](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    if (node.op == prim::cast) {
      if (const NodeId original = undone_cast(result, node); original != ir::kNoNode)
        return original;
    }
    if (node.op == prim::update) {
      if (const NodeId masked = as_masked_arithmetic(result, node); masked != ir::kNoNode)
        return masked;
    }
    // Nodes with bodies are not merged, since each has its own symbols for the sizes of its
    // results.
    if (node.must_run() || has_bodies(node)) return result.append(std::move(node));
    std::uint64_t key = hash(node);
    for (const NodeId input : node.inputs) key = ir::mix(key, input);
    for (auto [entry, end] = seen.equal_range(key); entry != end; ++entry) {
      const ir::Node& other = result[entry->second];
      if (other.inputs == node.inputs && other.device == node.device && same(other, node))
        return entry->second;
    }
    return seen.emplace(key, result.append(std::move(node)))->second;
  });
}

}  // namespace lt::passes
