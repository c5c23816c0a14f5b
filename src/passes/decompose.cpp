#include <limits>
#include <utility>

#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::Op;

/// Writes the definition of one large primitive in smaller ones.
class Definition {
 public:
  Definition(ir::Graph& graph, const ir::Node& node, const Takes& takes)
      : graph_(&graph), node_(&node), takes_(&takes) {}

  NodeId matmul(NodeId a, NodeId b) {
    if ((*takes_)(Op::matmul, node_->type.dtype)) return apply(Op::matmul, {a, b});
    auto [left, right] = ir::product_terms(layout(a).sizes, layout(b).sizes);
    const NodeId sums = apply(Op::reduce_sum, {apply(Op::mul, {view(a, left), view(b, right)})});
    left.sizes.pop_back();
    return reshape(sums, left.sizes);
  }

  NodeId attention() {
    const std::vector<NodeId>& in = node_->inputs;
    const Dim heads = layout(in[0]).sizes[1];
    NodeId scores = matmul(in[0], transpose(repeat_heads(in[1], heads), 2, 3));
    const Shape shape = layout(scores).sizes;
    const NodeId scale = graph_->add({Op::fill, {f64, shape}, {}, node_->value}, {}, node_->origin);
    scores = apply(Op::mul, {scores, graph_->add({Op::cast, node_->type}, {scale}, node_->origin)});
    if (in.size() == 4) scores = apply(Op::add, {scores, in[3]});
    const NodeId hidden = fill(-std::numeric_limits<double>::infinity(), shape);
    if (node_->option != 0) {
      const NodeId seen = apply(Op::le, {coordinate(shape, 3), coordinate(shape, 2)});
      scores = apply(Op::select, {seen, scores, hidden});
    }
    const NodeId peak = along_rows(Op::reduce_max, scores);
    const NodeId powers = apply(Op::exp, {apply(Op::sub, {scores, peak})});
    const NodeId weights =
        apply(Op::select, {apply(Op::eq, {peak, hidden}), fill(0, shape),
                           apply(Op::div, {powers, along_rows(Op::reduce_sum, powers)})});
    return transpose(matmul(weights, repeat_heads(in[2], heads)), 1, 2);
  }

 private:
  ir::Layout layout(NodeId id) const { return ir::row_major((*graph_)[id].type.shape); }
  NodeId apply(Op op, std::vector<NodeId> inputs) {
    return graph_->add({op}, std::move(inputs), node_->origin);
  }
  NodeId view(NodeId id, ir::Layout layout) {
    return graph_->add(ir::view_operation(std::move(layout)), {id}, node_->origin);
  }
  NodeId reshape(NodeId id, const Shape& shape) { return view(id, ir::row_major(shape)); }
  NodeId fill(double value, const Shape& shape) {
    const DType dtype = node_->type.dtype;
    return graph_->add({Op::fill, {dtype, shape}, {}, ir::bits_of(value, dtype)}, {},
                       node_->origin);
  }

  NodeId transpose(NodeId id, int a, int b) { return view(id, transposed(layout(id), a, b)); }

  NodeId repeat_heads(NodeId id, const Dim& heads) {
    ir::Layout repeated = layout(id);
    Shape shape = repeated.sizes;
    if (ir::same(shape[1], heads)) return id;
    repeated.sizes.insert(repeated.sizes.begin() + 2, heads / shape[1]);
    repeated.strides.insert(repeated.strides.begin() + 2, 0);
    shape[1] = heads;
    return reshape(view(id, std::move(repeated)), shape);
  }

  NodeId coordinate(const Shape& shape, int axis) {
    ir::Layout spread{shape, std::vector<Dim>(shape.size()), 0};
    spread.strides[axis] = 1;
    return view(graph_->add({Op::iota, {i64, {shape[axis]}}}, {}, node_->origin),
                std::move(spread));
  }

  /// The reduction of each row, at each of the row's elements.
  NodeId along_rows(Op reduction, NodeId id) {
    const NodeId reduced = apply(reduction, {id});
    ir::Layout spread = layout(reduced);
    spread.sizes = layout(id).sizes;
    spread.strides.back() = 0;
    return view(reduced, std::move(spread));
  }

  ir::Graph* graph_;
  const ir::Node* node_;
  const Takes* takes_;
};

}  // namespace

ir::Graph decompose(const ir::Graph& graph, const Takes& takes) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node, NodeId /*old_id*/) {
    if ((node.op != Op::matmul && node.op != Op::attention) || takes(node.op, node.type.dtype)) {
      return keep(result, std::move(node));
    }
    Definition definition(result, node, takes);
    return node.op == Op::matmul ? definition.matmul(node.inputs[0], node.inputs[1])
                                 : definition.attention();
  });
}

}  // namespace lt::passes
