#include "ir/primitives/structural.h"

#include "ir/primitives/rules.h"

namespace lt::prim {

using namespace ir;

namespace {

TensorType declared(const Operation& operation, OperandTypes operands) {
  ensure(operands.empty(), "a leaf has operands");
  return operation.type;
}

TensorType iota_rule(const Operation& operation, OperandTypes operands) {
  return {i64, declared(operation, operands).shape};
}

TensorType view_rule(const Operation& operation, OperandTypes operands) {
  ensure(
      operands.size() == 1 && operation.as<Strides>().strides.size() == operation.type.shape.size(),
      "a view has one operand, and a stride for each size");
  return {operands[0]->dtype, operation.type.shape};
}

TensorType update_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 2 && operands[0]->dtype == operands[1]->dtype,
         "an update has two operands of one type");
  ensure(operation.as<Strides>().strides.size() == operands[1]->shape.size(),
         "an update has a stride for each size");
  return *operands[0];
}

TensorType result_rule(const Operation& operation, OperandTypes operands) {
  ensure(operands.size() == 1, "a result has one operand");
  return operation.type;
}

TensorType symbol_rule(const Operation& operation, OperandTypes operands) {
  declared(operation, operands);
  return {i64, {}};
}

template <class Struct>
const Dim& symbol_of(const Operation& operation) {
  return operation.as<Struct>().symbol;
}

}  // namespace

constexpr Primitive parameter{"parameter", OpKind::parameter, declared};
constexpr Primitive fill{"fill", OpKind::generator, declared};
constexpr Primitive uninitialized{"uninitialized", OpKind::generator, declared};
constexpr Primitive iota{"iota", OpKind::generator, iota_rule};

constexpr Primitive view{"view", OpKind::view, view_rule};
constexpr Primitive update{
    .name = "update", .kind = OpKind::update, .shape_rule = update_rule, .edits_operand = true};
constexpr Primitive write{
    .name = "write", .kind = OpKind::update, .shape_rule = update_rule, .edits_operand = true};

constexpr Primitive result{"result", OpKind::large, result_rule};

constexpr Primitive measure{.name = "measure",
                            .kind = OpKind::large,
                            .shape_rule = uniform<1, is_integer>,
                            .action = Action::measure,
                            .operand_layout = OperandLayout::whole,
                            .may_fail = always,
                            .defined_symbol = symbol_of<Measure>};

constexpr Primitive reserve{.name = "reserve",
                            .kind = OpKind::large,
                            .shape_rule = symbol_rule,
                            .action = Action::reserve,
                            .has_effect = always,
                            .defined_symbol = symbol_of<Reserve>};

constexpr Primitive define{.name = "define",
                           .kind = OpKind::large,
                           .shape_rule = symbol_rule,
                           .action = Action::define,
                           .defined_symbol = symbol_of<Define>};

constexpr Primitive transfer{.name = "transfer",
                             .kind = OpKind::large,
                             .shape_rule = uniform<1, is_any>,
                             .action = Action::transfer,
                             .operand_layout = OperandLayout::whole};

}  // namespace lt::prim
