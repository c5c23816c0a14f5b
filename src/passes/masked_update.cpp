#include "passes/masked_update.h"

#include <algorithm>
#include <utility>

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::Op;

constexpr int kMostNodes = 12;
/// With fewer, the mask's own kernels cost more than is saved.
constexpr std::int64_t kLeastRows = 64;
/// At least one element in so many must be changed.
constexpr std::int64_t kSparsest = 8;

/// It neither fails nor takes long, whatever the other columns hold.
bool is_harmless(const ir::Node& node) {
  if (node.op == Op::div) return is_floating(node.type.dtype);
  return node.op >= Op::cast && node.op <= Op::bit_xor && node.op != Op::rem;
}

/// The update's source again, over all of the old value.
NodeId widened(ir::Graph& graph, const ir::Node& update, NodeId id, int& budget) {
  const NodeId old = update.inputs[0];
  ir::Node node = graph[id];
  if (views_target(node, update)) return old;
  if (--budget < 0 || (node.op != Op::fill && !is_harmless(node))) return ir::kNoNode;
  for (NodeId& input : node.inputs) {
    input = widened(graph, update, input, budget);
    if (input == ir::kNoNode) return input;
  }
  node.type.shape = graph[old].type.shape;
  return keep(graph, std::move(node));
}

}  // namespace

NodeId as_masked_arithmetic(ir::Graph& graph, const ir::Node& update) {
  const NodeId old = update.inputs[0];
  const Shape shape = graph[old].type.shape;
  if (kind_of(graph[old].op) != ir::OpKind::elementwise || shape.size() < 2 ||
      !shape.back().is_constant())
    return ir::kNoNode;
  ir::Layout part{graph[update.inputs[1]].type.shape, update.strides, update.value};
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

  const NodeId first = graph.size();
  int budget = kMostNodes;
  const NodeId changed = widened(graph, update, update.inputs[1], budget);
  if (changed == ir::kNoNode) {
    graph.nodes.resize(first);
    return changed;
  }
  const auto add = [&](ir::Operation operation, std::vector<NodeId> inputs) {
    return graph.add(std::move(operation), std::move(inputs), update.origin);
  };
  const NodeId none = add({Op::fill, {boolean, {shape.back()}}}, {});
  const NodeId row = add({Op::update, {}, part.strides, part.offset},
                         {none, add({Op::fill, {boolean, part.sizes}, {}, 1}, {})});
  std::ranges::fill(std::span(whole.strides).first(shape.size() - 1), 0);
  return add({Op::select}, {add(ir::view_operation(std::move(whole)), {row}), changed, old});
}

}  // namespace lt::passes
