#include "ir/primitives/collective.h"

#include <algorithm>

#include "base/types.h"
#include "ir/primitives/control_flow.h"
#include "ir/primitives/rules.h"

namespace lt::ir {

std::string_view name_of(CollectiveKind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"all_reduce", "all_gather", "reduce_scatter",
                                                      "broadcast"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Operation collective_operation(const Collective& attributes, const Dim& rows) {
  return {prim::collective, attributes, {f32, {rows}}};
}

bool communicates(const Operation& operation) {
  if (!has_bodies(operation)) return operation.op == prim::collective;
  return std::ranges::any_of(operation.as<ControlFlow>().bodies, [](const BodyRef& body) {
    return std::ranges::any_of(body->graph.nodes, communicates);
  });
}

namespace {

TensorType collective_rule(const Operation& operation, OperandTypes operands) {
  using enum CollectiveKind;
  TensorType type = uniform<1, is_any>(operation, operands);
  const CollectiveKind kind = operation.as<Collective>().kind;
  ensure(kind == all_gather || kind == broadcast || arithmetic_type(type.dtype) == type.dtype,
         "the ranks add only arithmetic types");
  if (kind == all_reduce || kind == broadcast) return type;
  ensure(!type.shape.empty(), "a collective of rows has none");
  type.shape[0] = operation.type.shape[0];
  return type;
}

}  // namespace
}  // namespace lt::ir

constexpr lt::ir::Primitive lt::prim::collective{.name = "collective",
                                                 .kind = ir::OpKind::large,
                                                 .shape_rule = ir::collective_rule,
                                                 .action = ir::Action::collective,
                                                 .operand_layout = ir::OperandLayout::whole,
                                                 .may_fail = ir::always,
                                                 .has_effect = ir::always};
