// Inlining one compiled function into the trace of another.

#include <lt/explain.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "record/devices.h"
#include "record/recorder.h"
#include "runtime/function/compiled_function.h"

namespace lt::runtime {
namespace {

record::ValueRef with_shape(record::ValueRef value, const Shape& shape) {
  if (ir::same(value->type().shape, shape)) return value;
  return record::record_node(view_operation(ir::row_major(shape)), {std::move(value)});
}

}  // namespace

std::vector<Tensor> CompiledFunction::replay(const std::vector<Tensor>& arguments,
                                             const record::Site& call) const {
  std::vector<Dim> slots;
  std::vector<record::ValueRef> inputs;
  {
    const record::SiteScope scope(call);
    slots = signature_.bind_symbolic(arguments);
    for (const auto& stream : traced_.streams)
      slots.push_back(record::context().trace->streams().symbol_for(stream));
    slots.resize(traced_.slot_count);
    check_sharing(arguments);
    for (const Tensor& argument : arguments) inputs.push_back(record::View::of(argument).read());
  }
  const auto bound = [&](const Dim& size) { return ir::with_slots(size, slots); };
  const auto bind = [&](Dim& size) { size = bound(size); };
  std::vector<record::ValueRef> values;
  std::unordered_map<std::uint64_t, std::uint64_t> serials;
  for (ir::Node node : traced_.graph.nodes) {
    // Each inlining makes its calls anew.
    record::Site site = traced_.sites[node.origin.node];
    site.serial = serials.try_emplace(site.serial, record::new_serial()).first->second;
    const record::SiteScope scope(site);
    const std::optional<Scope> named =
        site.scope ? std::make_optional<Scope>(*site.scope) : std::nullopt;
    if (node.defines_symbol()) {
      const ir::Factor& slot = *ir::as_factor(node.defined_symbol());
      slots[slot.id] = ir::new_symbol(slot.range, slot.name);
    }
    replace_symbolic(node, bound);
    std::vector<record::ValueRef> operands;
    operands.reserve(node.inputs.size());
    for (const ir::NodeId input : node.inputs) operands.push_back(values[input]);
    if (node.op != prim::parameter) {
      values.push_back(record::record_node(node, std::move(operands)));
      values.back()->set_nested_sites(site.nested);
    } else if (const auto index = static_cast<std::size_t>(parameter_index(node));
               index < inputs.size()) {
      values.push_back(with_shape(inputs[index], node.type.shape));
    } else {
      const device::BufferRef& constant = captured_[index - inputs.size()];
      values.push_back(std::make_shared<record::Value>(
          node.type, record::driver_of(constant->device()).restore_constant(constant)));
    }
  }
  for (ir::SizeCheck check : traced_.graph.checks) {
    const record::SiteScope scope(traced_.sites[check.origin.node]);
    for_each_size(check, bind);
    record::require(check);
  }
  const record::SiteScope scope(call);
  std::vector<Tensor> results;
  const auto output = [&](std::size_t i, const Shape& shape) {
    return with_shape(values[traced_.graph.outputs[i]], shape);
  };
  for (Shape shape : traced_.result_shapes) {
    std::ranges::for_each(shape, bind);
    results.push_back(record::View::fresh(output(results.size(), shape)));
  }
  for (std::size_t i = 0; i < traced_.written.size(); ++i) {
    const record::View& view = record::View::of(arguments[traced_.written[i]]);
    view.write(output(results.size() + i, view.layout.sizes));
  }
  return results;
}

}  // namespace lt::runtime
