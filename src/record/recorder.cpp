#include "record/recorder.h"

#include "record/evaluate.h"
#include "record/tape.h"
#include "record/trace.h"

namespace lt::record {
namespace {

class Recorder final : public ir::Builder {
 public:
  ir::Expr add(ir::Operation operation, ir::Operands operands) override {
    std::vector<ValueRef> inputs;
    inputs.reserve(operands.size());
    for (const ir::Expr& operand : operands) inputs.push_back(value_of(operand));
    return expr_of(record_node(std::move(operation), std::move(inputs)));
  }
};

constinit Recorder the_recorder;

}  // namespace

ValueRef record_node(ir::Operation operation, std::vector<ValueRef> inputs, Provenance provenance) {
  for (const ValueRef& input : inputs) require_own_thread(*input);
  Value* const producer = operation.op == prim::result ? inputs[0].get() : nullptr;
  const double operand_bytes = largest_operand_bytes(operation, inputs);
  auto value = std::make_shared<Value>(std::move(operation), std::move(inputs), provenance);
  if (producer != nullptr) producer->note_derived(value);
  watch_if_small(value, operand_bytes);
  if (Trace* trace = context().trace; trace != nullptr && value->operation().must_run())
    trace->log.must_run.push_back(value);
  if (context().tapes != nullptr) add_to_tapes(value);
  return value;
}

ir::Builder& recorder() { return the_recorder; }

}  // namespace lt::record
