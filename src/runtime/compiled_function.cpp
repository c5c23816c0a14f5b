#include "runtime/compiled_function.h"

#include <lt/runtime.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "device/cpu/weights.h"
#include "ir/integer.h"
#include "runtime/devices.h"
#include "runtime/evaluate.h"
#include "runtime/insight/nan_checks.h"

namespace lt::runtime {
namespace {

ir::Plan checked_plan(const ir::Graph& graph, bool strict, const Sites& sites) {
  ir::Plan plan = plan_for(graph, current_target(), sites);
  if (strict) require_no_fallback(plan, sites);
  if (switches().check_nan) plan = plan_for(with_nan_checks(graph, sites), current_target(), sites);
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

/// For each buffer that the CPU reads only as one packed matrix, that matrix.
std::vector<std::optional<device::MatrixLayout>> find_packed_only(const Program& program) {
  const ir::Plan& plan = program.plan();
  std::vector<bool> only(plan.buffer_bytes.size(), true);
  std::vector<std::optional<device::MatrixLayout>> uses(only.size());
  for (const ir::BufferId id : plan.outputs) only[id] = false;
  for (std::size_t s = 0; s < plan.steps.size(); ++s) {
    const ir::Step& step = plan.steps[s];
    for (int i = 0; i < std::ssize(step.accesses); ++i) {
      const auto& [id, written, starts_as, may_replace] = step.accesses[i];
      const auto use =
          device::sole_packed_use(*program.steps()[s].source, i, plan.buffer_bytes[id].max());
      only[id] = only[id] && use && step.device == ir::kCpu && uses[id].value_or(*use) == use;
      uses[id] = use;
      if (starts_as != ir::kNoBuffer) only[starts_as] = false;
    }
  }
  for (std::size_t id = 0; id < uses.size(); ++id) {
    if (!only[id]) uses[id].reset();
  }
  return uses;
}

void require_distinct_names(const std::vector<Spec>& specs) {
  std::set<std::string_view> seen;
  for (const Spec& spec : specs) {
    if (!spec.name.empty() && !seen.insert(spec.name).second)
      fail(ErrorKind::argument, "the name \"" + spec.name + "\" is given twice");
  }
}

}  // namespace

CompiledFunction::CompiledFunction(Signature signature, TracedGraph traced,
                                   const CompileOptions& options)
    : signature_(std::move(signature)),
      traced_(std::move(traced)),
      device_(id_of(options.device)),
      threads_(options.threads),
      program_(checked_plan(traced_.graph, options.strict || is_strict(), sites()),
               current_target(), sites()),
      copied_out_(find_copied_out(program_.plan())) {
  require_distinct_names(inputs());
  name_results(options.result_names);
  place_constants();
}

const CompiledFunction& CompiledFunction::of(const Function& function, const Site& site) {
  if (!function.compiled_)
    site.fail(ErrorKind::argument, "the function is empty: assign the result of lt::compile to it");
  return *function.compiled_;
}

int CompiledFunction::threads() const { return threads_ != 0 ? threads_ : num_threads(); }

Sites CompiledFunction::sites() const {
  return [this](int origin) -> const Site& { return traced_.sites[origin]; };
}

void CompiledFunction::name_results(const std::vector<std::string>& names) {
  if (!names.empty() && names.size() != results().size()) {
    fail(ErrorKind::argument, "the body has " + std::to_string(results().size()) +
                                  " results, but got " + std::to_string(names.size()) + " names");
  }
  for (std::size_t i = 0; i < names.size(); ++i) traced_.result_specs[i].name = names[i];
  require_distinct_names(results());
}

/// Evaluates them, and gives each device that reads one a copy.
void CompiledFunction::place_constants() {
  evaluate(traced_.constants, Caching::once);
  for (const ValueRef& value : std::exchange(traced_.constants, {})) {
    device::BufferRef& buffer = captured_.emplace_back(value->buffer());
    if (buffer->ownership() == device::Ownership::external)
      buffer = copy_to(ir::kCpu, *buffer,
                       device::Region::of_bytes(0, byte_count(value->type()).value()));
  }
  const ir::Plan& plan = program_.plan();
  const std::size_t first = signature_.specs().size();
  const auto packed_only = find_packed_only(program_);
  for (std::size_t id = first; id < plan.parameters.size(); ++id) {
    const ir::DeviceId reader = plan.buffer_devices[id];
    device::BufferRef& buffer = captured_[plan.parameters[id].copy_of.value_or(id) - first];
    // The copy serves for inlining too, so the original may go.
    if (reader != ir::kAnyDevice && reader != buffer->device())
      buffer = copy_to(reader, *buffer, device::Region::of_bytes(0, plan.buffer_bytes[id].value()));
    if (const auto& matrix = packed_only[id]; matrix && reader == ir::kCpu && device_ == ir::kCpu)
      buffer = device::packed_stand_in(buffer, *matrix);
    constants_.push_back(reader != ir::kAnyDevice ? buffer : nullptr);
  }
}

std::int64_t CompiledFunction::max_bytes() const {
  const ir::Plan& plan = program_.plan();
  double bytes = program_.most_bytes(threads());
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    if (copied_out_[i]) bytes += static_cast<double>(plan.buffer_bytes[plan.outputs[i]].max());
  }
  return bytes < 0x1p63 ? static_cast<std::int64_t>(bytes) : ir::kHighest;
}

void CompiledFunction::check_sharing(const std::vector<Tensor>& arguments) const {
  for (const std::size_t i : traced_.written) {
    View::of(arguments[i]).check_writable();
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      const View& a = View::of(arguments[i]);
      const View& b = View::of(arguments[other]);
      if (other == i || (a.cell != b.cell && !overlap_in_host(a, b))) continue;
      fail(ErrorKind::argument, signature_.name_of(i) +
                                    " is written, so it must not share storage with " +
                                    signature_.name_of(other));
    }
  }
}

}  // namespace lt::runtime
