#include <unordered_map>
#include <utility>

#include "passes/masked_update.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::NodeId;

/// Whether every value of `from` is also one of `to`.
bool holds_all(DType to, DType from) {
  if (from == boolean) return true;
  return is_floating(to) == is_floating(from) && size_of(to) > size_of(from);
}

/// The operand, or its operand, if the conversion gives that back unchanged.
NodeId undone_cast(const ir::Graph& graph, const ir::Node& cast) {
  const ir::Node& input = graph[cast.inputs[0]];
  if (input.type.dtype == cast.type.dtype) return cast.inputs[0];
  const bool round_trip = input.op == ir::Op::cast &&
                          graph[input.inputs[0]].type.dtype == cast.type.dtype &&
                          holds_all(input.type.dtype, cast.type.dtype);
  return round_trip ? input.inputs[0] : ir::kNoNode;
}

}  // namespace

ir::Graph simplify(const ir::Graph& graph) {
  std::unordered_multimap<std::uint64_t, NodeId> seen;
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node, NodeId /*old_id*/) {
    if (node.op == ir::Op::cast) {
      if (const NodeId original = undone_cast(result, node); original != ir::kNoNode)
        return original;
    }
    if (node.op == ir::Op::update) {
      if (const NodeId masked = as_masked_arithmetic(result, node); masked != ir::kNoNode)
        return masked;
    }
    std::uint64_t key = hash(node);
    for (const NodeId input : node.inputs) key = ir::mix(key, input);
    for (auto [entry, end] = seen.equal_range(key); entry != end; ++entry) {
      const ir::Node& other = result[entry->second];
      if (other.inputs == node.inputs && other.device == node.device && same(other, node))
        return entry->second;
    }
    return seen.emplace(key, keep(result, std::move(node)))->second;
  });
}

}  // namespace lt::passes
