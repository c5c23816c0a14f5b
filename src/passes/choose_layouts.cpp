// Every node's result is row-major, so a layout is a view. The *inner axis* of a view is one along
// which its elements lie side by side, although it is not the last: the channels of an image that a
// convolution has made. A node that reads such a view is rebuilt with that axis last, between
// views that move the axis there and back.

#include <algorithm>
#include <optional>

#include "ir/graph/graph_builder.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/nn/convolution.h"
#include "ir/primitives/rearrangement.h"
#include "passes/expand.h"
#include "passes/functionalize.h"

namespace lt::passes {
namespace {

using ir::Expr;
using ir::NodeId;
using ir::OpKind;
using Axis = std::optional<std::int64_t>;

/// A shorter axis would leave most lanes of a vector idle.
constexpr std::int64_t kShortestInnerAxis = 8;

/// Nothing if the elements along the last axis that moves at all lie side by side already.
Axis inner_axis(const Shape& sizes, const std::vector<Dim>& strides) {
  bool is_last = true;
  for (std::int64_t axis = std::ssize(sizes); axis-- > 0;) {
    if (sizes[axis].max() <= 1 || ir::same(strides[axis], 0)) continue;
    if (ir::same(strides[axis], 1))
      return is_last || sizes[axis].max() < kShortestInnerAxis ? Axis() : axis;
    is_last = false;
  }
  return {};
}

Axis inner_axis(const ir::Node& node) {
  if (node.op != prim::view) return {};
  return inner_axis(node.type.shape, node.as<ir::Strides>().strides);
}

/// Whether a view with an inner axis is read by anything but a large primitive, which takes any
/// strides.
bool has_layout_to_choose(const ir::Graph& graph) {
  std::vector<bool> is_transposed(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    const bool reads_one =
        std::ranges::any_of(node.inputs, [&](NodeId input) { return is_transposed[input]; });
    if (node.op == prim::view) {
      is_transposed[id] = reads_one || inner_axis(node);
    } else if (reads_one && node.kind() != OpKind::large) {
      return true;
    }
  }
  return false;
}

template <class Struct>
ir::Attributes with_axis(const ir::Node& node, FunctionRef<std::int64_t(std::int64_t)> moved) {
  Struct attributes = node.as<Struct>();
  attributes.axis = moved(attributes.axis);
  return attributes;
}

/// The attributes with which the node does the same when axis `from` of its operands and of its
/// result is at `to`, further on. Nothing if there are none.
std::optional<ir::Attributes> moved_attributes(const ir::Node& node, std::int64_t from,
                                               std::int64_t to) {
  const auto moved = [&](std::int64_t axis) {
    if (axis == from) return to;
    return axis > from ? axis - 1 : axis;
  };
  if (node.kind() == OpKind::elementwise || node.kind() == OpKind::reduction)
    return node.attributes;
  if (node.op == prim::gather || node.op == prim::unchecked_gather)
    return with_axis<ir::AlongAxis>(node, moved);
  if (node.op == prim::concatenate) return with_axis<ir::Concatenate>(node, moved);
  if (node.op == prim::pad) return with_axis<ir::Pad>(node, moved);
  if (node.op == prim::roll) return with_axis<ir::Roll>(node, moved);
  if (node.op != prim::reverse) return {};
  ir::Reverse reverse = node.as<ir::Reverse>();
  for (Dim& axis : reverse.axes) axis = moved(axis.value());
  return reverse;
}

class LayoutChooser {
 public:
  explicit LayoutChooser(const Devices& devices) : devices_(&devices) {}

  NodeId append(ir::Graph& graph, ir::Node& node) {
    const Axis axis = first_inner_axis(graph, node);
    NodeId rebuilt = ir::kNoNode;
    if (axis && node.kind() == OpKind::update) {
      rebuilt = append_moved_write(graph, node);
    } else if (axis) {
      rebuilt = append_moved(graph, node, *axis);
    }
    if (rebuilt != ir::kNoNode) return rebuilt;
    // The definition of a convolution has views that cancel those around it.
    if ((axis || node.op == prim::channels_last_convolution) && must_expand(graph, node, *devices_))
      return append_definition(graph, node, [&](ir::Node& part) { return append(graph, part); });
    return views_.append(graph, node);
  }

 private:
  static Axis first_inner_axis(const ir::Graph& graph, const ir::Node& node) {
    for (const NodeId input : node.inputs) {
      if (const Axis axis = inner_axis(graph[input])) return axis;
    }
    return {};
  }

  NodeId finish(ir::GraphBuilder& builder, ir::Graph& graph, const Expr& result) {
    return builder.finish(result, [&](ir::Node& part) { return views_.append(graph, part); });
  }

  NodeId append_moved(ir::Graph& graph, const ir::Node& node, std::int64_t axis) {
    // A reduction keeps its row last, and runs across neighbouring rows.
    const std::int64_t to =
        std::ssize(node.type.shape) - (node.kind() == OpKind::reduction ? 2 : 1);
    const std::optional<ir::Attributes> attributes = moved_attributes(node, axis, to);
    if (!attributes || axis >= to) return ir::kNoNode;
    // Each part of another layout would have to be transposed, and perhaps back again.
    const auto agrees = [&](NodeId input) { return inner_axis(graph[input]) == axis; };
    if (node.op == prim::concatenate &&
        2 * std::ranges::count_if(node.inputs, agrees) <= std::ssize(node.inputs))
      return ir::kNoNode;
    ir::GraphBuilder builder(graph, node);
    std::vector<Expr> operands = builder.operands_of(node);
    for (Expr& operand : operands) operand = with_axis_moved(operand, axis, to);
    const Expr result({node.op, *attributes, {node.type.dtype, {}}}, operands);
    return finish(builder, graph, with_axis_moved(result, to, axis));
  }

  /// A write keeps the layout of its old value. If that has none yet, it takes the source's.
  NodeId append_moved_write(ir::Graph& graph, const ir::Node& write) {
    const ir::Node& old = graph[write.inputs[0]];
    const ir::Node& source = graph[write.inputs[1]];
    ir::Layout target = layout_of(write, source.type.shape);
    const bool is_blank = (old.op == prim::fill || old.op == prim::uninitialized) &&
                          ir::same(target.strides, ir::row_major(old.type.shape).strides);
    const Axis axis = inner_axis(is_blank ? source : old);
    if (!axis) return ir::kNoNode;

    const std::int64_t last = std::ssize(old.type.shape) - 1;
    const Shape stored = with_axis_moved(ir::row_major(old.type.shape), *axis, last).sizes;
    const ir::Layout back = with_axis_moved(ir::row_major(stored), last, *axis);
    const std::optional<ir::Layout> place = compose(target, back);
    if (!place) return ir::kNoNode;
    const std::int64_t source_last = std::ssize(target.sizes) - 1;
    const std::int64_t source_axis = inner_axis(place->sizes, place->strides).value_or(source_last);
    target = with_axis_moved(*place, source_axis, source_last);

    ir::GraphBuilder builder(graph, write);
    const Expr base = is_blank
                          ? Expr({old.op, old.attributes, {old.type.dtype, stored}}, ir::Operands())
                          : with_axis_moved(builder[write.inputs[0]], *axis, last);
    const Expr result({write.op, ir::Strides{target.strides, target.offset}},
                      {base, with_axis_moved(builder[write.inputs[1]], source_axis, source_last)});
    return finish(builder, graph, result.viewed(back));
  }

  const Devices* devices_;
  Functionalizer views_;
};

}  // namespace

ir::Graph choose_layouts(ir::Graph graph, const Devices& devices) {
  if (!has_layout_to_choose(graph)) return graph;
  LayoutChooser chooser(devices);
  return ir::rewrite(std::move(graph), [&](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    return chooser.append(result, node);
  });
}

}  // namespace lt::passes
