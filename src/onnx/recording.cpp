#include "onnx/recording.h"

#include <algorithm>

#include "onnx/narrow_integers.h"
#include "onnx/operators/operators.h"
#include "onnx/patterns.h"
#include "onnx/size_arithmetic.h"

namespace lt::onnx {

Values Recording::run(const Graph& graph, const Values& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) set(graph.inputs[i], arguments[i]);
  for (const Node& node : graph.nodes) {
    record(node);
    for (const ValueId id : node.last_reads) set(id, {});
  }
  return values_of(graph.outputs);
}

Values Recording::values_of(const std::vector<ValueId>& ids) const {
  Values values;
  values.reserve(ids.size());
  for (const ValueId id : ids) values.push_back(id != kAbsent ? values_[id] : Value());
  return values;
}

void Recording::record(const Node& node) {
  const frontend::NamedCall named(node.op->name, node.name, device_);
  const Call call(node, values_of(node.inputs), *this);
  // What follows from constants is recorded as lazy code, so that a later node can read it.
  const bool is_constant =
      node.op->is_pure && std::ranges::all_of(call.inputs(), [](const Value& input) {
        return input.is_constant || !input.exists();
      });
  std::optional<frontend::OutsideTrace> outside;
  if (is_constant) outside.emplace();

  check_narrow_inputs(node.op->name, call);
  Values results;
  try {
    results = node.op->record(call);
  } catch (const Error& error) {
    // Arithmetic on sizes knows nothing of the running call.
    if (std::string_view(error.what()).ends_with(')')) throw;
    fail(error.kind(), error.what());
  }
  for (Value& result : results)
    result.is_constant = result.tensor.defined() && (is_constant || result.is_constant);
  if (!results.empty() && results[0].tensor.defined()) {
    follow_narrow_bits(node.op->name, call, results[0]);
    if (results[0].narrow_bits == 0) follow_numbers(node.op->name, call, results);
    follow_pattern(node.op->name, call, results[0]);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (i < results.size()) {
      set(node.outputs[i], std::move(results[i]));
    } else if (call.wants(i)) {
      fail(ErrorKind::unsupported, "its output " + std::to_string(i) + " is not supported");
    }
  }
}

}  // namespace lt::onnx
