#include "passes/masked_update.h"

#include <algorithm>
#include <utility>
#include "ir/graph/graph_builder.h"
#include "ir/loop/opcodes.h"

namespace lt::passes {
namespace {

using ir::Expr;
using ir::NodeId;

constexpr int kMostNodes = 12;
/// With fewer, the mask's own kernels cost more than is saved.
constexpr std::int64_t kLeastRows = 64;
/// At least one element in so many must be changed.
constexpr std::int64_t kSparsest = 8;

/// It neither fails nor takes long, whatever the other columns hold.
bool is_harmless(const ir::Node& node) {
  return node.kind() == ir::OpKind::elementwise && !node.may_fail() &&
         (node.op == prim::div || !ir::is_slow(node.op->opcode));
}

/// Writes the source of an update again, over all of the old value.
class Widener {
 public:
  Widener(const ir::Graph& graph, const ir::GraphBuilder& builder, const ir::Node& update)
      : graph_(&graph), update_(&update), old_(builder[update.inputs[0]]) {}

  /// Nothing if the node is not cheap arithmetic on the elements that are replaced.
  std::optional<Expr> widened(NodeId id) {
    const ir::Node& node = (*graph_)[id];
    if (views_target(node, *update_)) return old_;
    if (--budget_ < 0 || (node.op != prim::fill && !is_harmless(node))) return std::nullopt;
    std::vector<Expr> operands;
    for (const NodeId input : node.inputs) {
      const std::optional<Expr> operand = widened(input);
      if (!operand) return std::nullopt;
      operands.push_back(*operand);
    }
    return Expr({node.op, node.attributes, {node.type.dtype, old_.shape()}}, operands);
  }

 private:
  const ir::Graph* graph_;
  const ir::Node* update_;
  Expr old_;
  int budget_ = kMostNodes;
};

}  // namespace

NodeId as_masked_arithmetic(ir::Graph& graph, const ir::Node& update) {
  const NodeId old = update.inputs[0];
  const Shape shape = graph[old].type.shape;
  if (graph[old].kind() != ir::OpKind::elementwise || shape.size() < 2 ||
      !shape.back().is_constant())
    return ir::kNoNode;
  ir::Layout part = layout_of(update, graph[update.inputs[1]].type.shape);
  ir::Layout whole = ir::row_major(shape);
  const auto leading = [&](const std::vector<Dim>& all) {
    return std::span(all).first(shape.size() - 1);
  };
  const bool same_in_each_row = part.sizes.size() == shape.size() &&
                                ir::same(leading(part.sizes), leading(shape)) &&
                                ir::same(leading(part.strides), leading(whole.strides));
  if (!same_in_each_row || ir::product(leading(shape)).max() < kLeastRows) return ir::kNoNode;
  part = {{part.sizes.back()}, {part.strides.back()}, part.offset};
  if (part.sizes[0].min() < 1 || !ir::provably_le(shape.back(), part.sizes[0] * kSparsest) ||
      !ir::provably_lt(part.offset + reach(part), shape.back()))
    return ir::kNoNode;

  ir::GraphBuilder builder(graph, update);
  const std::optional<Expr> changed = Widener(graph, builder, update).widened(update.inputs[1]);
  if (!changed) return ir::kNoNode;
  const Expr row(
      {prim::update, ir::Strides{part.strides, part.offset}},
      {Expr::literal(false, boolean, {shape.back()}), Expr::literal(true, boolean, part.sizes)});
  std::ranges::fill(std::span(whole.strides).first(shape.size() - 1), 0);
  return builder.finish(select(row.viewed(std::move(whole)), *changed, builder[old]));
}

}  // namespace lt::passes
