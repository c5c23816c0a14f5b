#include <limits>

#include "passes/passes.h"

namespace lt::passes {

std::string refusal(const ir::Graph& graph, const ir::Node& node, const ir::Abilities& device) {
  using ir::Op;
  // These only hold or move bytes, and a result goes where its primitive does.
  if (!device.objection || node.op == Op::parameter || node.op == Op::transfer ||
      node.op == Op::measure || node.op == Op::result) {
    return {};
  }
  std::vector<const ir::TensorType*> types = {&node.type};
  for (const ir::NodeId input : node.inputs) types.push_back(&graph[input].type);
  for (const ir::TensorType* type : types) {
    if (!device.has(type->dtype))
      return device.name + " has no " + std::string(to_string(type->dtype));
  }
  for (const ir::TensorType* type : types) {
    if (device.index_type == i32 &&
        ir::product(type->shape).max() > std::numeric_limits<std::int32_t>::max())
      return "the 32-bit indices of " + device.name + " may not reach all of " + to_string(*type);
  }
  if (device.rounds_each_scatter && node.op == Op::scatter &&
      accumulates_wider(node.type.dtype, static_cast<ir::Combine>(node.option)))
    return device.name + " would round after each term of a scatter";
  return device.objection(node.op, node.type.dtype, types.back()->dtype);
}

}  // namespace lt::passes
