#include "ir/primitives/control_flow.h"

#include <algorithm>

#include "ir/primitives/rules.h"

std::int64_t lt::ir::node_count(const Operation& operation) {
  std::int64_t count = 1;
  if (!has_bodies(operation)) return count;
  for (const BodyRef& body : operation.as<ControlFlow>().bodies) {
    for (const Node& node : body->graph.nodes) count += node_count(node);
  }
  return count;
}

namespace lt::prim {

using namespace ir;

namespace {

template <std::size_t Bodies>
TensorType bodies_rule(const Operation& operation, OperandTypes operands) {
  const auto& flow = operation.as<ControlFlow>();
  ensure(flow.bodies.size() == Bodies, "a node has the wrong number of bodies");
  for (const BodyRef& body : flow.bodies)
    ensure(body->graph.parameters.size() == operands.size(), "a body does not fit its operands");
  return {boolean, {}};
}

std::vector<TensorType> known_at_run_time(const Operation& /*operation*/,
                                          OperandTypes /*operands*/) {
  return {};
}

/// A size check counts as one, since nothing may drop it.
bool any_body_has_effect(const Operation& operation) {
  return std::ranges::any_of(operation.as<ControlFlow>().bodies, [](const BodyRef& body) {
    return !body->graph.checks.empty() || std::ranges::any_of(body->graph.nodes, &Node::has_effect);
  });
}

template <std::size_t Bodies>
constexpr Primitive with_bodies(std::string_view name, Action action) {
  return {.name = name,
          .kind = OpKind::large,
          .shape_rule = bodies_rule<Bodies>,
          .result_types = known_at_run_time,
          .action = action,
          .operand_layout = OperandLayout::whole,
          .may_fail = always,
          .has_effect = any_body_has_effect};
}

}  // namespace

constexpr Primitive cond = with_bodies<2>("cond", Action::cond);
constexpr Primitive while_loop = with_bodies<2>("while_loop", Action::while_loop);
constexpr Primitive scan = with_bodies<1>("scan", Action::scan);

}  // namespace lt::prim
