#include "passes/functionalize.h"

#include <algorithm>

#include "ir/graph/graph_builder.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::NodeId;

bool is_empty(const Shape& shape) {
  return std::ranges::any_of(shape, [](const Dim& size) { return size.max() == 0; });
}

using Edited = Functionalizer::Edited;

/// A view of `source`, read straight from whatever `source` itself is a view of. Not past an edit
/// of that, though: a later read of the old value would force the edit to work on a copy.
NodeId add_view(ir::Graph& graph, const Edited& edited, NodeId source, ir::Layout layout,
                const ir::Node& replaced) {
  while (graph[source].op == prim::view && !edited.contains(graph[source].inputs[0])) {
    std::optional<ir::Layout> direct = compose(layout, layout_of(graph[source]));
    if (!direct) break;
    layout = std::move(*direct);
    source = graph[source].inputs[0];
  }
  const ir::Node& base = graph[source];
  if (ir::same(layout.sizes, base.type.shape) && is_identity(layout, ir::product(layout.sizes)))
    return source;
  ir::GraphBuilder builder(graph, replaced);
  return builder.finish(base.op == prim::fill ? ir::Expr::filled(base.as<ir::Fill>().value,
                                                                 base.type.dtype, layout.sizes)
                                              : builder[source].viewed(layout));
}

NodeId add_write(ir::Graph& graph, Edited& edited, ir::Node& write) {
  const NodeId source = write.inputs[1];
  const ir::Layout target = layout_of(write, graph[source].type.shape);
  if (is_empty(target.sizes)) return write.inputs[0];
  // A write over everything leaves nothing of the old value to depend on.
  if (std::optional<ir::Layout> back = inverse(target, write.type.shape)) {
    const NodeId reordered = add_view(graph, edited, source, std::move(*back), write);
    return add_view(graph, edited, reordered, ir::row_major(write.type.shape), write);
  }
  write.op = prim::update;
  edited.insert(write.inputs[0]);
  return graph.append(std::move(write));
}

}  // namespace

NodeId Functionalizer::append(ir::Graph& graph, ir::Node& node) {
  // An empty value depends on nothing, which spares all index arithmetic a size of 0.
  if (is_empty(node.type.shape) && node.op != prim::parameter && !node.must_run()) {
    ir::GraphBuilder builder(graph, node);
    return builder.finish(ir::Expr::literal(0, node.type.dtype, node.type.shape));
  }
  if (node.op == prim::view) return add_view(graph, edited_, node.inputs[0], layout_of(node), node);
  if (node.op == prim::write) return add_write(graph, edited_, node);
  if (node.op->edits_operand) {
    if (is_empty(graph[node.inputs[1]].type.shape)) return node.inputs[0];
    edited_.insert(node.inputs[0]);
  }
  return graph.append(std::move(node));
}

ir::Graph functionalize(ir::Graph graph) {
  Functionalizer functionalizer;
  return ir::rewrite(std::move(graph), [&](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    return functionalizer.append(result, node);
  });
}

}  // namespace lt::passes
