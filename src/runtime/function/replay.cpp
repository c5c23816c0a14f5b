// Inlining a compiled function into the trace of another, or into the body of a gradient.

#include <algorithm>

#include "record/devices.h"
#include "record/graphs/replay.h"
#include "record/recorder.h"
#include "runtime/function/compiled_function.h"

namespace lt::runtime {

std::vector<Tensor> CompiledFunction::replay(const std::vector<Tensor>& arguments,
                                             const record::Site& call) const {
  std::vector<Dim> slots;
  std::vector<record::ValueRef> inputs;
  {
    const record::SiteScope scope(call);
    slots = signature_.bind_symbolic(arguments);
    const record::Trace* trace = record::context().trace;
    for (std::int64_t i = 0; i < std::ssize(traced_.streams); ++i)
      slots.push_back(trace != nullptr ? trace->streams().symbol_for(traced_.streams[i]) : i);
    slots.resize(traced_.slot_count);
    check_sharing(arguments);
    for (const Tensor& argument : arguments) inputs.push_back(record::View::of(argument).read());
  }
  const auto parameter = [&](const ir::Node& node) {
    const auto index = static_cast<std::size_t>(parameter_index(node));
    if (index < inputs.size()) return inputs[index];
    const device::BufferRef& constant = captured_[index - inputs.size()];
    return std::make_shared<record::Value>(
        node.type, record::driver_of(constant->device()).restore_constant(constant));
  };
  const auto site = [&](ir::Origin origin) { return traced_.sites[origin.node]; };
  const std::vector<record::ValueRef> outputs =
      record::replay({&traced_.graph, parameter, site, traced_.streams}, slots);
  const record::SiteScope scope(call);
  std::vector<Tensor> results;
  const auto output = [&](std::size_t i, const Shape& shape) {
    return record::with_shape(outputs[i], shape);
  };
  for (Shape shape : traced_.result_shapes) {
    for (Dim& size : shape) size = ir::with_slots(size, slots);
    results.push_back(record::View::fresh(output(results.size(), shape)));
  }
  for (std::size_t i = 0; i < traced_.written.size(); ++i) {
    const record::View& view = record::View::of(arguments[traced_.written[i]]);
    view.write(output(results.size() + i, view.layout.sizes));
  }
  return results;
}

}  // namespace lt::runtime
