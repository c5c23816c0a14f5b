#include "passes/device_query.h"

#include <algorithm>
#include <limits>

#include "base/types.h"
#include "ir/primitives/elementwise.h"
#include "ir/primitives/structural.h"

namespace lt::passes {
namespace {

using ir::NodeId;

Placement place_operand(const ir::Graph& graph, NodeId id, ir::OperandLayout wanted,
                        bool may_widen) {
  Placement placement{id, ir::row_major(graph[id].type.shape)};
  while (wanted != ir::OperandLayout::whole) {
    const ir::Node& node = graph[placement.node];
    if (node.op == prim::view) {
      std::optional<ir::Layout> direct = compose(placement.layout, layout_of(node));
      if (!direct) break;
      placement.layout = std::move(*direct);
    } else if (may_widen && node.op == prim::cast && node.type.dtype == f32 &&
               is_half(graph[node.inputs[0]].type.dtype)) {
      placement.is_widened = true;
    } else {
      break;
    }
    placement.node = node.inputs[0];
  }
  if (wanted == ir::OperandLayout::dense && !is_contiguous(placement.layout))
    return {id, ir::row_major(graph[id].type.shape)};
  return placement;
}

std::string objection(const ir::Graph& graph, const ir::Node& node,
                      std::span<const Placement> placements, bool has_epilogue,
                      const ir::Abilities& device) {
  if (!device.has_kernel_for(node.op))
    return device.name + " has no kernel for " + std::string(node.op->name);
  Arguments arguments;
  ir::Kernel kernel = describe_kernel(graph, node, placements, arguments);
  kernel.has_epilogue = has_epilogue;
  return device.objection_to_kernel(kernel);
}

std::vector<ir::TensorType> result_types(const ir::Graph& graph, const ir::Node& node) {
  if (!node.has_results()) return {node.type};
  std::vector<const ir::TensorType*> operands;
  operands.reserve(node.inputs.size());
  for (const NodeId input : node.inputs) operands.push_back(&graph[input].type);
  return node.op->result_types(node, operands);
}

/// Why the device cannot hold such a tensor in a kernel. For a size without a bound, that is
/// decided on each run: see `ir::OversizeFallback`.
std::string refusal(const ir::TensorType& type, const ir::Abilities& device) {
  if (!device.has(type.dtype)) return device.name + " has no " + std::string(to_string(type.dtype));
  if (device.index_type == i64) return {};
  const Dim count = ir::product(type.shape);
  if (count.max() <= std::numeric_limits<std::int32_t>::max() || ir::is_unbounded(count)) return {};
  return "the 32-bit indices of " + device.name + " may not reach all of " + to_string(type);
}

}  // namespace

std::vector<Placement> place_operands(const ir::Graph& graph, const ir::Node& node,
                                      const ir::Abilities& device) {
  const auto place_all = [&](bool may_widen) {
    std::vector<Placement> placements;
    placements.reserve(node.inputs.size());
    for (const NodeId input : node.inputs)
      placements.push_back(place_operand(graph, input, node.op->operand_layout, may_widen));
    return placements;
  };
  std::vector<Placement> narrow = place_all(/*may_widen=*/true);
  if (std::ranges::none_of(narrow, &Placement::is_widened)) return narrow;
  const auto is_readable = [&](const Placement& p) { return device.has(graph[p.node].type.dtype); };
  if (std::ranges::all_of(narrow, is_readable) &&
      objection(graph, node, narrow, /*has_epilogue=*/false, device).empty())
    return narrow;
  return place_all(/*may_widen=*/false);
}

lt_number Arguments::number(const Dim& size) {
  if (size.is_constant()) return ir::known(size.value());
  const auto found = std::ranges::find_if(sizes, [&](const Dim& a) { return ir::same(a, size); });
  const std::int64_t position = found - sizes.begin();
  if (found == sizes.end()) sizes.push_back(size);
  return {0, position};
}

std::vector<lt_number> Arguments::numbers(const std::vector<Dim>& list) {
  std::vector<lt_number> result;
  result.reserve(list.size());
  for (const Dim& size : list) result.push_back(number(size));
  return result;
}

ir::Kernel describe_kernel(const ir::Graph& graph, const ir::Node& node,
                           std::span<const Placement> placements, Arguments& arguments) {
  ir::Kernel kernel;
  kernel.primitive = node.op;
  kernel.dtype = node.type.dtype;
  kernel.precision = graph.precision;
  kernel.attributes = node.attributes.with_symbolic(
      [&](const Dim& size) { return ir::slot_symbol(arguments.number(size).argument, {}); });
  int buffers = 0;
  kernel.operands.reserve(placements.size());
  for (const auto& [id, layout, is_widened] : placements.subspan(node.op->edits_operand ? 1 : 0)) {
    const bool is_parameter = graph[id].op == prim::parameter;
    kernel.operands.push_back(
        {buffers++, graph[id].type.dtype, arguments.numbers(layout.sizes),
         arguments.numbers(layout.strides), arguments.number(layout.offset), is_widened,
         is_parameter && graph.parameters[parameter_index(graph[id])].constant, is_parameter});
  }
  for (const ir::TensorType& type : result_types(graph, node))
    kernel.results.push_back({buffers++, type.dtype, arguments.numbers(type.shape)});
  for (const Dim& size : arguments.sizes) kernel.argument_bounds.push_back(size.max());
  return kernel;
}

std::string refusal(const ir::Graph& graph, const ir::Node& node, const ir::Abilities& device) {
  if (node.op->action == ir::Action::collective && device.objection_in_loop)
    return "collectives go through the host's memory";
  // These run no kernel of their own, and a result goes where its primitive does.
  if (node.op == prim::parameter || node.op == prim::result ||
      node.op->action != ir::Action::launch)
    return {};
  if (device.objection_in_loop) {
    std::vector<ir::TensorType> types = result_types(graph, node);
    for (const NodeId input : node.inputs) types.push_back(graph[input].type);
    for (const ir::TensorType& type : types) {
      if (std::string reason = refusal(type, device); !reason.empty()) return reason;
    }
    if (node.op == prim::fill && node.as<ir::Fill>().value.dtype != node.type.dtype &&
        node.type.dtype != device.index_type)
      return device.objection_in_loop(prim::cast, node.type.dtype, device.index_type);
    if (!node.is_large())
      return device.objection_in_loop(node.op, node.type.dtype, types.back().dtype);
  }
  if (!node.is_large()) return {};
  const bool is_worth_placing = device.has_kernel_for(node.op);
  return objection(
      graph, node,
      is_worth_placing ? place_operands(graph, node, device) : std::vector<Placement>(),
      /*has_epilogue=*/false, device);
}

bool takes_epilogue(const ir::Graph& graph, const ir::Node& node,
                    std::span<const Placement> placements, const ir::Abilities& device) {
  // An epilogue delays the primitive until its reader runs, so one that must keep its place has
  // none.
  return node.op->action == ir::Action::launch && !node.has_results() && !node.must_run() &&
         !node.op->edits_operand && !node.type.shape.empty() &&
         objection(graph, node, placements, /*has_epilogue=*/true, device).empty();
}

}  // namespace lt::passes
