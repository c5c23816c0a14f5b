// Inlining one compiled function into the trace of another.

#include <lt/explain.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "device/cpu/weights.h"
#include "runtime/compiled_function.h"
#include "runtime/measure.h"

namespace lt::runtime {
namespace {

ValueRef with_shape(ValueRef value, const Shape& shape) {
  if (ir::same(value->type().shape, shape)) return value;
  return std::make_shared<Value>(view_operation(ir::row_major(shape)),
                                 std::vector{std::move(value)});
}

}  // namespace

std::vector<Tensor> CompiledFunction::replay(const std::vector<Tensor>& arguments,
                                             const Site& call) const {
  std::vector<Dim> slots;
  std::vector<ValueRef> inputs;
  {
    const SiteScope scope(call);
    slots = signature_.bind_symbolic(arguments);
    for (const Draw& draw : traced_.draws)
      slots.push_back(reserve({draw.stream, with_slots(draw.count, slots)}));
    check_sharing(arguments);
    for (const Tensor& argument : arguments) inputs.push_back(View::of(argument).read());
  }
  const auto bind = [&](Dim& size) { size = with_slots(size, slots); };
  std::vector<ValueRef> values;
  std::unordered_map<std::uint64_t, std::uint64_t> serials;
  for (ir::Node node : traced_.graph.nodes) {
    // Each inlining makes its calls anew.
    Site site = traced_.sites[node.origin];
    site.serial = serials.try_emplace(site.serial, new_serial()).first->second;
    const SiteScope scope(site);
    const std::optional<Scope> named =
        site.scope ? std::make_optional<Scope>(*site.scope) : std::nullopt;
    if (node.op == ir::Op::measure) {
      // Measures come in the order of their slots.
      slots.push_back(measure(values.emplace_back(ValueRef(values[node.inputs[0]])),
                              {node.value.min(), node.value.max()}));
      continue;
    }
    for_each_size(node, bind);
    std::vector<ValueRef> operands;
    operands.reserve(node.inputs.size());
    for (const ir::NodeId input : node.inputs) operands.push_back(values[input]);
    if (node.op != ir::Op::parameter) {
      values.push_back(std::make_shared<Value>(node, std::move(operands)));
    } else if (node.option < std::ssize(inputs)) {
      values.push_back(with_shape(inputs[node.option], node.type.shape));
    } else {
      values.push_back(std::make_shared<Value>(
          node.type, device::readable(captured_[node.option - inputs.size()])));
    }
  }
  for (ir::SizeCheck check : traced_.graph.checks) {
    const SiteScope scope(traced_.sites[check.origin]);
    for_each_size(check, bind);
    require(check);
  }
  const SiteScope scope(call);
  std::vector<Tensor> results;
  const auto output = [&](std::size_t i, const Shape& shape) {
    return with_shape(values[traced_.graph.outputs[i]], shape);
  };
  for (Shape shape : traced_.result_shapes) {
    std::ranges::for_each(shape, bind);
    results.push_back(View::fresh(output(results.size(), shape)));
  }
  for (std::size_t i = 0; i < traced_.written.size(); ++i) {
    const View& view = View::of(arguments[traced_.written[i]]);
    view.write(output(results.size() + i, view.layout.sizes));
  }
  return results;
}

}  // namespace lt::runtime
