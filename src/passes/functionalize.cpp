#include <algorithm>
#include <unordered_set>
#include <utility>

#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::Op;

bool is_empty(const Shape& shape) {
  return std::ranges::any_of(shape, [](const Dim& size) { return size.max() == 0; });
}

/// The values that an update or a scatter has so far been applied to.
using Edited = std::unordered_set<NodeId>;

/// A view of `source`, read straight from whatever `source` itself is a view of. Not past an edit
/// of that, though: a later read of the old value would force the edit to work on a copy.
NodeId add_view(ir::Graph& graph, const Edited& edited, NodeId source, ir::Layout layout,
                int origin) {
  while (graph[source].op == Op::view && !edited.contains(graph[source].inputs[0])) {
    std::optional<ir::Layout> direct = compose(layout, layout_of(graph[source]));
    if (!direct) break;
    layout = std::move(*direct);
    source = graph[source].inputs[0];
  }
  const ir::Node& base = graph[source];
  if (base.op == Op::fill) {
    return graph.add({Op::fill, {base.type.dtype, layout.sizes}, {}, base.value}, {}, origin);
  }
  if (ir::same(layout.sizes, base.type.shape) && is_identity(layout, ir::product(layout.sizes))) {
    return source;
  }
  return graph.add(view_operation(std::move(layout)), {source}, origin);
}

NodeId add_write(ir::Graph& graph, Edited& edited, ir::Node write) {
  const NodeId source = write.inputs[1];
  const ir::Layout target{graph[source].type.shape, write.strides, write.value};
  if (is_empty(target.sizes)) return write.inputs[0];
  // A write over everything leaves nothing of the old value to depend on.
  if (std::optional<ir::Layout> back = inverse(target, write.type.shape)) {
    const NodeId reordered = add_view(graph, edited, source, std::move(*back), write.origin);
    return add_view(graph, edited, reordered, ir::row_major(write.type.shape), write.origin);
  }
  write.op = Op::update;
  edited.insert(write.inputs[0]);
  return keep(graph, std::move(write));
}

}  // namespace

ir::Graph functionalize(const ir::Graph& graph) {
  Edited edited;
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node, NodeId /*old_id*/) {
    // An empty value depends on nothing, which spares all index arithmetic a size of 0.
    if (is_empty(node.type.shape) && node.op != Op::parameter) {
      return result.add({Op::fill, node.type}, {}, node.origin);
    }
    if (node.op == Op::view)
      return add_view(result, edited, node.inputs[0], layout_of(node), node.origin);
    if (node.op == Op::scatter && is_empty(result[node.inputs[1]].type.shape))
      return node.inputs[0];
    if (node.op == Op::write) return add_write(result, edited, std::move(node));
    if (node.op == Op::scatter) edited.insert(node.inputs[0]);
    return keep(result, std::move(node));
  });
}

}  // namespace lt::passes
