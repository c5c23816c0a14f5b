#include "ir/graph/graph_builder.h"

namespace lt::ir {

std::vector<Expr> GraphBuilder::operands_of(const Node& node) const {
  std::vector<Expr> operands;
  operands.reserve(node.inputs.size());
  for (const NodeId input : node.inputs) operands.push_back((*this)[input]);
  return operands;
}

Expr GraphBuilder::add(Operation operation, Operands operands) {
  std::vector<const TensorType*> types;
  std::vector<NodeId> inputs;
  types.reserve(operands.size());
  inputs.reserve(operands.size());
  for (const Expr& operand : operands) {
    types.push_back(&operand.type());
    inputs.push_back(operand.handle().id);
  }
  operation.type = infer_type(operation, types);
  const NodeId id = graph_->size() + static_cast<NodeId>(added_.size());
  added_.push_back({std::move(operation), std::move(inputs), origin_, device_});
  return {{nullptr, id}, added_.back().type};
}

NodeId GraphBuilder::finish(const Expr& result) {
  for (Node& node : added_) graph_->append(std::move(node));
  added_.clear();
  return result.handle().id;
}

NodeId GraphBuilder::finish(const Expr& result, FunctionRef<NodeId(Node&)> place) {
  const NodeId first = graph_->size();
  std::vector<NodeId> placed;
  placed.reserve(added_.size());
  const auto moved = [&](NodeId id) { return id < first ? id : placed[id - first]; };
  for (Node& node : std::exchange(added_, {})) {
    for (NodeId& input : node.inputs) input = moved(input);
    placed.push_back(place(node));
  }
  return moved(result.handle().id);
}

}  // namespace lt::ir
