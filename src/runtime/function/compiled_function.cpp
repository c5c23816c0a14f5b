#include "runtime/function/compiled_function.h"

#include <lt/runtime.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/integer.h"
#include "record/devices.h"
#include "record/evaluate.h"
#include "runtime/diagnostics/nan_checks.h"
#include "runtime/execution/constant_uses.h"

namespace lt::runtime {
namespace {

ir::Plan checked_plan(const ir::Graph& graph, bool strict, const record::Sites& sites) {
  ir::Plan plan = plan_for(graph, current_target(), sites, Purpose::function);
  if (strict) require_no_fallback(plan, sites);
  if (switches().check_nan)
    plan = plan_for(with_nan_checks(graph, sites), current_target(), sites, Purpose::function);
  return plan;
}

std::vector<bool> find_copied_out(const ir::Plan& plan) {
  std::vector<bool> taken(plan.buffer_bytes.size());
  std::fill_n(taken.begin(), plan.parameters.size(), true);
  for (const ir::BufferId id : plan.overwritten) taken[id] = false;
  std::vector<bool> copied(plan.outputs.size());
  for (std::size_t i = copied.size(); i-- > 0;) {
    copied[i] = taken[plan.outputs[i]];
    taken[plan.outputs[i]] = true;
  }
  return copied;
}

device::BufferRef on_device(ir::DeviceId device, const device::BufferRef& buffer,
                            const Dim& bytes) {
  if (buffer->device() == device) return buffer;
  return record::copy_to(device, *buffer, device::Region::of_bytes(0, bytes.value()));
}

void require_distinct_names(const std::vector<Spec>& specs) {
  std::set<std::string_view> seen;
  for (const Spec& spec : specs) {
    if (!spec.name.empty() && !seen.insert(spec.name).second)
      record::fail(ErrorKind::argument, "the name \"" + spec.name + "\" is given twice");
  }
}

}  // namespace

CompiledFunction::CompiledFunction(Signature signature, TracedGraph traced,
                                   const CompileOptions& options)
    : signature_(std::move(signature)),
      traced_(std::move(traced)),
      device_(record::id_of(options.device)),
      threads_(options.threads),
      is_strict_(options.strict || record::is_strict()),
      program_(checked_plan(traced_.graph, is_strict_, sites()), current_target(), sites()),
      copied_out_(find_copied_out(program_.plan())) {
  require_distinct_names(inputs());
  name_results(options.result_names);
  evaluate_constants();
  place_constants();
}

const CompiledFunction& CompiledFunction::of(const Function& function, const record::Site& site) {
  if (!function.compiled_)
    site.fail(ErrorKind::argument, "the function is empty: assign the result of lt::compile to it");
  return *function.compiled_;
}

int CompiledFunction::threads() const { return threads_ != 0 ? threads_ : num_threads(); }

record::Sites CompiledFunction::sites() const { return traced_.sites_by_origin(); }

void CompiledFunction::name_results(const std::vector<std::string>& names) {
  if (!names.empty() && names.size() != results().size()) {
    record::fail(ErrorKind::argument, "the body has " + std::to_string(results().size()) +
                                          " results, but got " + std::to_string(names.size()) +
                                          " names");
  }
  for (std::size_t i = 0; i < names.size(); ++i) traced_.result_specs[i].name = names[i];
  require_distinct_names(results());
}

void CompiledFunction::evaluate_constants() {
  record::evaluate(traced_.constants, record::Caching::once);
  for (const record::ValueRef& value : std::exchange(traced_.constants, {})) {
    device::BufferRef& buffer = captured_.emplace_back(value->buffer());
    if (buffer->ownership() == device::Ownership::external)
      buffer = record::copy_to(buffer->device(), *buffer,
                               device::Region::of_bytes(0, byte_count(value->type()).value()));
  }
  if (!program_.plan().setup) return;

  const Program setup(program_.plan().setup, current_target(), sites());
  const ir::Plan& plan = setup.plan();
  Transaction transaction;
  Run run{std::vector<Storage>(inputs().size()), {}, sites(), {}, &transaction, threads()};
  for (const device::BufferRef& buffer : captured_) {
    const std::size_t id = run.storage.size();
    const bool is_read = plan.buffer_devices[id] != ir::kAnyDevice;
    run.storage.push_back({is_read ? on_device(ir::kCpu, buffer, plan.buffer_bytes[id]) : nullptr});
  }
  execute(setup, run);
  for (const ir::BufferId id : plan.outputs) captured_.push_back(run.storage[id].buffer);
}

/// Gives each device that reads a constant a copy, and lets it prepare that.
void CompiledFunction::place_constants() {
  const ir::Plan& plan = program_.plan();
  const std::size_t first = inputs().size();
  const auto captured_for = [&](std::size_t id) -> device::BufferRef& {
    return captured_[plan.parameters[id].copy_of.value_or(id) - first];
  };
  const std::vector<std::vector<device::ConstantUse>> uses = uses_of_parameters(plan);
  // These replace the originals only once every device has its copy.
  std::vector<std::pair<device::BufferRef*, device::BufferRef>> prepared;
  for (std::size_t id = first; id < plan.parameters.size(); ++id) {
    const ir::DeviceId reader = plan.buffer_devices[id];
    if (reader == ir::kAnyDevice) {
      constants_.emplace_back();
      continue;
    }
    // The copy serves for inlining too, so the original may go.
    device::BufferRef& buffer = captured_for(id);
    buffer = on_device(reader, buffer, plan.buffer_bytes[id]);

    constants_.push_back(record::driver_of(reader).prepare_constant(
        buffer, plan.buffer_bytes[id].value(), uses[id]));
    prepared.emplace_back(&buffer, constants_.back());
  }
  for (auto& [original, replacement] : prepared) *original = std::move(replacement);
}

std::int64_t CompiledFunction::max_bytes() const {
  const ir::Plan& plan = program_.plan();
  double bytes = program_.most_bytes(threads());
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    if (copied_out_[i]) bytes += static_cast<double>(plan.buffer_bytes[plan.outputs[i]].max());
  }
  return bytes < 0x1p63 ? static_cast<std::int64_t>(bytes) : kHighest;
}

void CompiledFunction::check_sharing(const std::vector<Tensor>& arguments) const {
  for (const std::size_t i : traced_.written) {
    record::View::of(arguments[i]).check_writable();
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      const record::View& a = record::View::of(arguments[i]);
      const record::View& b = record::View::of(arguments[other]);
      if (other == i || (a.cell != b.cell && !record::overlap_in_host(a, b))) continue;
      record::fail(ErrorKind::argument, signature_.name_of(i) +
                                            " is written, so it must not share storage with " +
                                            signature_.name_of(other));
    }
  }
}

}  // namespace lt::runtime
