#include "ir/graph/graph_builder.h"
#include "ir/primitives/control_flow.h"
#include "ir/primitives/indexing.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::Expr;
using ir::NodeId;

/// With a first dimension of `count` before its own.
ir::TensorType stacked(ir::TensorType type, const Dim& count) {
  type.shape.insert(type.shape.begin(), count);
  return type;
}

/// Lets one turn of a scan take its slices and fill its part of the stacks itself, so that the
/// executor moves no data and slices fuse with their readers.
ir::Graph with_slicing(ir::Graph body, const ir::Node& scan, const std::vector<bool>& is_needed) {
  const auto& flow = scan.as<ir::ControlFlow>();
  const std::int64_t slots = std::ssize(flow.slots);
  const Dim turns = ir::slot_symbol(
      slots,
      {std::max<std::int64_t>(flow.turns.min(), 0), std::max<std::int64_t>(flow.turns.max(), 1)},
      "turns");
  const Dim turn = ir::slot_symbol(slots + 1, {0, turns.max()});
  const auto parameter = [](std::int64_t index, ir::TensorType type) {
    return Expr({prim::parameter, ir::ParameterIndex{index}, std::move(type)}, ir::Operands());
  };

  body = ir::rewrite(std::move(body), [&](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    const std::int64_t index = node.op == prim::parameter ? parameter_index(node) : -1;
    if (index < flow.state || index >= flow.state + flow.sequences)
      return result.append(std::move(node));
    ir::GraphBuilder builder(result, node);
    const Expr sequence = parameter(index, stacked(node.type, turns));
    return builder.finish(narrowed(sequence, 0, turn, 1).reshaped(node.type.shape));
  });

  const std::vector<NodeId> outputs = body.outputs;
  body.outputs.resize(flow.state);
  for (std::size_t i = flow.state; i < outputs.size(); ++i) {
    if (!is_needed[i]) continue;
    ir::GraphBuilder builder(body, scan);
    const Expr part = builder[outputs[i]];
    const Expr stack = parameter(std::ssize(body.parameters), stacked(part.type(), turns));
    body.parameters.push_back({.overwritable = true});
    body.outputs.push_back(
        builder.finish(with_part(stack, 0, turn, part.reshaped(stacked(part.type(), 1).shape))));
  }
  return body;
}

}  // namespace

std::vector<std::shared_ptr<ir::Plan>> plan_bodies(const ir::Graph& graph, const ir::Node& node,
                                                   const std::vector<bool>& is_needed,
                                                   const Options& options) {
  const auto& flow = node.as<ir::ControlFlow>();
  std::vector<std::shared_ptr<ir::Plan>> plans;
  for (const ir::BodyRef& original : flow.bodies) {
    ir::Graph body = original->graph;
    for (std::int64_t i = 0; i < std::ssize(node.inputs); ++i) {
      const ir::Node& operand = graph[node.inputs[i]];
      body.parameters[i] = {.constant = i >= flow.state && operand.op == prim::parameter &&
                                        graph.parameters[parameter_index(operand)].constant,
                            // The test of a `while_loop` must leave the state to its step.
                            .overwritable = i < flow.state && &original == &flow.bodies.back()};
    }
    if (node.op == prim::scan) body = with_slicing(std::move(body), node, is_needed);
    plans.push_back(std::make_shared<ir::Plan>(
        lower_expanded(std::move(body), {options.optimize, options.devices})));
  }
  return plans;
}

}  // namespace lt::passes
