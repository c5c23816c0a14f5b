#include "base/types.h"
#include "ir/graph/graph_builder.h"
#include "ir/primitives/products.h"
#include "ir/primitives/quantized.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::Expr;
using ir::NodeId;

/// A smaller matrix saves no time worth its loss of accuracy.
constexpr std::int64_t kLeastSide = 32;

/// The type in which a constant is stored, if the node is one, or a view or a conversion of one.
std::optional<DType> stored_type(const ir::Graph& graph, NodeId id) {
  while ((graph[id].op == prim::view || graph[id].op == prim::cast) &&
         !graph[id].attributes.is_symbolic())
    id = graph[id].inputs[0];
  if (graph[id].op != prim::parameter || !graph.parameters[parameter_index(graph[id])].constant)
    return std::nullopt;
  return graph[id].type.dtype;
}

NodeId append_narrowed(ir::Graph& graph, ir::Node& node) {
  const auto is_large = [](const Dim& size) {
    return size.is_constant() && size.value() >= kLeastSide;
  };
  const bool has_weight = node.op == prim::matmul && node.type.dtype == f32 &&
                          node.device == ir::kCpu && node.type.shape.size() == 2 &&
                          std::ranges::all_of(graph[node.inputs[1]].type.shape, is_large);
  const std::optional<DType> stored =
      has_weight ? stored_type(graph, node.inputs[1]) : std::nullopt;
  if (!stored || (graph.precision == Precision::bf16 && is_half(*stored)))
    return graph.append(std::move(node));

  ir::GraphBuilder builder(graph, node);
  const Expr x = builder[node.inputs[0]];
  const Expr weight = builder[node.inputs[1]];
  if (graph.precision == Precision::bf16)
    return builder.finish(apply(prim::matmul, x, weight.to(bf16).to(f32)));
  const ir::QuantizedFormat format{weight.shape()[1].value(), weight.shape()[0].value()};
  std::vector<Expr> operands = ir::quantized(weight.matrix_transposed(), format);
  operands.insert(operands.begin(), x);
  return builder.finish(Expr({prim::quantized_matmul, format}, operands));
}

}  // namespace

ir::Graph narrow_weights(ir::Graph graph) {
  return ir::rewrite(std::move(graph), [](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    return append_narrowed(result, node);
  });
}

}  // namespace lt::passes
