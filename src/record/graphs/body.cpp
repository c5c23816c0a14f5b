#include "record/graphs/body.h"

#include <algorithm>
#include <unordered_map>

#include "record/effects.h"
#include "record/graphs/slots.h"
#include "record/measure.h"
#include "record/recorder.h"
#include "record/view.h"

namespace lt::record {
namespace {

/// Turns a check that has failed during tracing into one that fails whenever the body runs.
RecordedCheck certain_to_fail(RecordedCheck unmet) {
  ir::SizeCheck& check = unmet.check;
  check = {ir::SizeCheck::Relation::at_most,
           1,
           0,
           check.expectation,
           check.kind,
           {},
           {},
           check.offenders()};
  return unmet;
}

/// Closure conversion: writes traced bodies as graphs that take, as parameters and slots, all that
/// they have read from outside.
class Closure {
 public:
  Closure(std::vector<ValueRef>& operands, std::span<const TracedBody> bodies,
          std::span<const VaryingSize> varying, const StreamTable& streams)
      : operands_(&operands), bodies_(bodies), varying_(varying), streams_(&streams) {}

  /// Fills in the bodies and slots, and returns the sites of their nodes.
  std::vector<Site> close(ir::ControlFlow& flow) && {
    const auto new_slot = [&](const ir::Factor* symbol, std::int64_t number, ir::Range range) {
      flow.slots.push_back(symbol != nullptr ? ir::Constant{i64, source_of(*symbol)}
                                             : ir::Constant::argument(number, i64, range));
      return std::ssize(flow.slots) - 1;
    };
    SlotAssigner slots(new_slot);
    for (const VaryingSize& size : varying_) slots.size(size.symbol);
    std::vector<ir::Body> closed;
    for (const TracedBody& body : bodies_) closed.push_back(close(body, slots));
    for (ir::Body& body : closed) {
      body.graph.parameters.resize(operands_->size());
      flow.bodies.push_back(std::make_shared<ir::Body>(std::move(body)));
    }
    return std::move(sites_);
  }

 private:
  /// What the slot of a symbol starts as, in the terms of the code around the node.
  Dim source_of(const ir::Factor& factor) const {
    Dim symbol = ir::to_dim(factor);
    for (const VaryingSize& size : varying_) {
      if (ir::same(size.symbol, symbol)) return size.initial;
    }
    for (std::size_t i = 0; i < streams_->symbols.size(); ++i) {
      if (ir::same(streams_->symbols[i], symbol)) return i;
    }
    const auto defines = [&](const TracedBody& body) { return body.is_local(symbol); };
    return std::ranges::any_of(bodies_, defines) ? 0 : symbol;
  }

  std::int64_t operand_for(const ValueRef& captured) {
    const auto [entry, is_new] = positions_.try_emplace(captured.get(), std::ssize(*operands_));
    if (is_new) operands_->push_back(captured);
    return entry->second;
  }

  /// The sites of a node's own bodies follow its own, as `Origin::nested` expects.
  ir::Origin origin_for(const Site& site) {
    const ir::Origin origin{static_cast<int>(sites_.size())};
    sites_.push_back(site);
    if (site.nested) sites_.insert(sites_.end(), site.nested->begin(), site.nested->end());
    return origin;
  }

  ir::Body close(const TracedBody& traced, SlotAssigner& slots) {
    // Constants stay literals in a function, which is compiled once whatever they are.
    const bool is_lazy = !context().is_tracing() || !context().trace->is_for_function();
    ir::Body body;
    ir::Graph& graph = body.graph;
    if (traced.snapshot) {
      for (const Snapshot::Entry& entry : traced.snapshot->entries) {
        const Value& value = *entry.value;
        const bool is_captured = entry.is_outside || entry.buffer;
        ir::Node node{value.operation(), entry.inputs};
        if (is_captured)
          node = {{prim::parameter, ir::ParameterIndex{operand_for(entry.value)}, value.type()},
                  {}};
        // The site of a captured value may have sites of its own, which do not belong here.
        node.origin = origin_for(is_captured ? current_site() : value.site());
        replace_symbolic(node, [&](const Dim& size) { return slots.size(size); });
        if (is_lazy && !is_captured)
          slots.assign_arguments(node, value.provenance(), value.offset(), graph);
        graph.append(std::move(node));
      }
      graph.outputs = traced.snapshot->roots;
      graph.outputs.resize(traced.outputs.size());
    }
    for (auto [check, site] : traced.log.checks) {
      for_each_size(check, [&](Dim& size) { size = slots.size(size); });
      check.origin = origin_for(site);
      graph.checks.push_back(std::move(check));
    }
    for (const Dim& size : traced.sizes) body.sizes.push_back(slots.size(size));
    return body;
  }

  std::vector<ValueRef>* operands_;
  std::span<const TracedBody> bodies_;
  std::span<const VaryingSize> varying_;
  const StreamTable* streams_;
  std::unordered_map<const Value*, std::int64_t> positions_;
  std::vector<Site> sites_;
};

/// What a node of lazy code takes in place of a value that one of its bodies has read.
ValueRef as_operand(ValueRef value, ir::DeviceId device) {
  // External memory is read through a view, which is what gets copied if need be.
  if (value->is_external())
    value = value_of(expr_of(value).viewed(ir::row_major(value->type().shape)));
  if (value->device() == device || value->device() == ir::kAnyDevice) return value;
  return record_node({prim::transfer, ir::TransferTarget{device}}, {value});
}

}  // namespace

bool TracedBody::is_local(const Dim& size) const {
  return std::ranges::any_of(log.must_run, [&](const ValueRef& value) {
    const ir::Operation& operation = value->operation();
    return operation.defines_symbol() && ir::mentions(size, operation.defined_symbol());
  });
}

void TracedBody::rethrow() const {
  if (Trace* around = context().trace) around->log.unmet = log.unmet;
  std::rethrow_exception(failure);
}

TracedBody BodyRecorder::trace(const Function::Body& body,
                               std::span<const ir::TensorType> parameters,
                               std::span<const Tensor> outer) {
  Trace trace(Trace::Kind::body, device_, streams_);
  std::vector<Tensor> arguments;
  {
    const SiteScope scope(call_);
    for (const ir::TensorType& type : parameters) {
      arguments.push_back(View::fresh(
          record_node({prim::parameter, ir::ParameterIndex{std::ssize(arguments)}, type}, {})));
    }
    for (const Tensor& tensor : outer) arguments.push_back(View::fresh(View::of(tensor).read()));
  }

  TracedBody traced;
  std::vector<Tensor> results;
  try {
    results = body(arguments);
  } catch (const Error& error) {
    const std::optional<RecordedCheck>& unmet = trace.log.unmet;
    // The body may have caught that error, and ended with another.
    if (!unmet ||
        std::string_view(error.what()).find(unmet->check.expectation) == std::string::npos)
      throw;
    traced.failure = std::current_exception();
    traced.log = {{certain_to_fail(*unmet)}, {}, unmet};
    return traced;
  }

  {
    const SiteScope scope(call_);
    for (const Tensor& result : results) traced.outputs.push_back(View::of(result).read());
    std::vector<ValueRef> roots = traced.outputs;
    roots.insert(roots.end(), trace.log.must_run.begin(), trace.log.must_run.end());
    traced.snapshot.emplace(roots, Snapshot::Reach::inputs, trace.id());
  }
  for (const Snapshot::Entry& entry : traced.snapshot->entries) {
    if (entry.is_outside) continue;
    const SiteScope scope(entry.value->site());
    for_each_symbolic(entry.value->operation(), [](const Dim& size) { require_divisors(size); });
  }
  traced.log = std::move(trace.log);
  return traced;
}

std::vector<Tensor> BodyRecorder::finish(ir::Op op, ir::ControlFlow flow,
                                         std::vector<ValueRef> operands,
                                         std::span<const TracedBody> bodies,
                                         std::span<const VaryingSize> varying,
                                         std::vector<ir::TensorType> types) {
  const SiteScope scope(call_);
  flow.tensors = std::ssize(types);
  flow.varying_sizes = std::ssize(varying);
  std::vector<Site> sites = Closure(operands, bodies, varying, streams_).close(flow);
  const bool is_lazy = !context().is_tracing();
  if (is_lazy) {
    // A flag or a counter on the CPU does not keep the work from the device of the other tensors.
    for (const ValueRef& operand : operands) {
      if (device_ == ir::kCpu && operand->device() != ir::kAnyDevice) device_ = operand->device();
    }
    for (ValueRef& operand : operands) operand = as_operand(std::move(operand), device_);
  }
  const ValueRef node = record_node({op, std::move(flow)}, std::move(operands));
  node->set_nested_sites(std::make_shared<const std::vector<Site>>(std::move(sites)));
  if (is_lazy) node->pin(device_);

  const auto result = [&](std::size_t index, ir::TensorType type) {
    return record_node(
        {prim::result, ir::Result{static_cast<std::int64_t>(index)}, std::move(type)}, {node});
  };
  std::unordered_map<std::int64_t, Dim> measured;
  for (const VaryingSize& size : varying) {
    const ir::Factor& symbol = *ir::as_factor(size.symbol);
    const ValueRef number = result(types.size() + measured.size(), {i64, {}});
    measured[symbol.id] = measure(number, symbol.range);
  }
  const ir::Replacement outside = [&](const ir::Factor& factor) -> std::optional<Dim> {
    const bool is_varying = factor.is_symbol() && measured.contains(factor.id);
    return is_varying ? std::optional(measured[factor.id]) : std::nullopt;
  };
  std::vector<ValueRef> values;
  for (ir::TensorType& type : types) {
    for (Dim& size : type.shape) size = ir::substitute(size, outside);
    values.push_back(result(values.size(), std::move(type)));
  }
  // It is evaluated through a result, for which an empty one will do.
  if (is_lazy && node->operation().has_effect())
    run_effects(values.empty() ? std::vector{result(0, {boolean, {0}})} : values,
                communicates(node->operation()), streams_.streams);

  std::vector<Tensor> tensors;
  tensors.reserve(values.size());
  for (ValueRef& value : values) tensors.push_back(View::fresh(std::move(value)));
  return tensors;
}

}  // namespace lt::record
