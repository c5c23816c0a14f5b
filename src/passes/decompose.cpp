#include <algorithm>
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
  Definition(ir::Graph& graph, const ir::Node& node, const ir::Abilities& device)
      : graph_(&graph), node_(&node), device_(&device) {}

  /// `kNoNode` if it has none.
  NodeId write() {
    switch (node_->op) {
      case Op::matmul: return matmul(node_->inputs[0], node_->inputs[1]);
      case Op::attention: return attention();
      case Op::convolution: return convolution();
      case Op::count: return count();
      case Op::histogram: return histogram();
      case Op::scatter: return scatter_in_f32();
      default: return ir::kNoNode;
    }
  }

 private:
  NodeId matmul(NodeId a, NodeId b) {
    const DType dtype = node_->type.dtype;
    if (device_->objection(Op::matmul, dtype, dtype).empty()) return apply(Op::matmul, {a, b});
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
    const NodeId scale =
        graph_->add({Op::fill, {node_->type.dtype, shape}, {}, node_->value}, {}, node_->origin);
    scores = apply(Op::mul, {scores, scale});
    if (in.size() == 4) scores = apply(Op::add, {scores, in[3]});
    const NodeId hidden = fill(-std::numeric_limits<double>::infinity(), shape);
    if (node_->option != 0) {
      const NodeId lead =
          graph_->add({Op::fill, {i64, shape}, {}, node_->option == 2 ? shape[3] - shape[2] : 0},
                      {}, node_->origin);
      const NodeId seen =
          apply(Op::le, {coordinate(shape, 3), apply(Op::add, {coordinate(shape, 2), lead})});
      scores = apply(Op::select, {seen, scores, hidden});
    }
    const NodeId peak = along_rows(Op::reduce_max, scores);
    const NodeId powers = apply(Op::exp, {apply(Op::sub, {scores, peak})});
    const NodeId weights =
        apply(Op::select, {apply(Op::eq, {peak, hidden}), fill(0, shape),
                           apply(Op::div, {powers, along_rows(Op::reduce_sum, powers)})});
    return transpose(matmul(weights, repeat_heads(in[2], heads)), 1, 2);
  }

  /// The product of each group's filters with its matrix of patches.
  NodeId convolution() {
    const Shape input = layout(node_->inputs[0]).sizes;
    const Shape weight = layout(node_->inputs[1]).sizes;
    const Shape& result = node_->type.shape;
    const std::vector<Dim>& settings = node_->strides;
    const Dim& groups = node_->value;
    const Shape room = {input[0], input[1], input[2] + settings[2] * 2, input[3] + settings[3] * 2};
    const std::vector<Dim> step = ir::row_major(room).strides;
    const NodeId padded = graph_->add({Op::write, {}, step, settings[2] * step[2] + settings[3]},
                                      {fill(0, room), node_->inputs[0]}, node_->origin);
    const NodeId patches =
        view(padded, {{input[0], groups, weight[1], weight[2], weight[3], result[2], result[3]},
                      {step[0], step[1] * weight[1], step[1], step[2] * settings[4], settings[5],
                       step[2] * settings[0], settings[1]},
                      0});
    const Dim depth = weight[1] * weight[2] * weight[3];
    const Dim filters = weight[0] / groups;
    return reshape(
        matmul(view(node_->inputs[1],
                    {{input[0], groups, filters, depth}, {0, filters * depth, depth, 1}, 0}),
               reshape(patches, {input[0], groups, depth, result[2] * result[3]})),
        result);
  }

  NodeId count() { return reshape(apply(Op::reduce_sum, {flat_integers(node_->inputs[0])}), {}); }

  /// What is out of range is counted in a spare bin.
  NodeId histogram() {
    const NodeId x = flat_integers(node_->inputs[0]);
    const Shape shape = layout(x).sizes;
    const Dim& bins = node_->type.shape[0];
    const NodeId spare = graph_->add({Op::fill, {i64, shape}, {}, bins}, {}, node_->origin);
    const NodeId inside =
        apply(Op::bit_and, {apply(Op::le, {fill(0, shape), x}), apply(Op::lt, {x, spare})});
    const NodeId counts =
        graph_->add({.op = Op::scatter, .option = static_cast<int>(ir::Combine::add)},
                    {fill(0, {bins + 1}), apply(Op::select, {inside, x, spare}), fill(1, shape)},
                    node_->origin);
    return reshape(counts, {bins});
  }

  NodeId scatter_in_f32() {
    const DType type = node_->type.dtype;
    if (!accumulates_wider(type, static_cast<ir::Combine>(node_->option))) return ir::kNoNode;
    const std::vector<NodeId>& in = node_->inputs;
    return cast(graph_->add({.op = Op::scatter, .option = node_->option},
                            {cast(in[0], f32), in[1], cast(in[2], f32)}, node_->origin),
                type);
  }

  NodeId flat_integers(NodeId id) {
    return cast(reshape(id, {ir::product(layout(id).sizes)}), i64);
  }

  NodeId cast(NodeId id, DType type) {
    return graph_->add({Op::cast, {type, {}}}, {id}, node_->origin);
  }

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
  const ir::Abilities* device_;
};

}  // namespace

ir::Graph decompose(const ir::Graph& graph, const Devices& devices) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node, NodeId /*old_id*/) {
    const ir::Abilities& device = devices(node.device);
    const auto is_taken = [&](const ir::Node& part) {
      return refusal(result, part, device).empty();
    };
    if (kind_of(node.op) == ir::OpKind::large && !is_taken(node)) {
      const NodeId first = result.size();
      const NodeId defined = Definition(result, node, device).write();
      if (defined != ir::kNoNode &&
          std::ranges::all_of(std::span(result.nodes).subspan(first), is_taken))
        return defined;
      result.nodes.resize(first);
    }
    return keep(result, std::move(node));
  });
}

}  // namespace lt::passes
