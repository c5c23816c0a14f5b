#include "runtime/evaluate.h"

#include <lt/runtime.h>

#include <algorithm>
#include <utility>

#include "runtime/claims.h"
#include "runtime/devices.h"
#include "runtime/execute.h"
#include "runtime/insight/findings.h"
#include "runtime/insight/nan_checks.h"
#include "runtime/lazy_graph.h"
#include "runtime/plan_cache.h"

namespace lt::runtime {
namespace {

/// Null if the plan has not stored it. A value must not rest on memory that the host may change,
/// unless it is the write that has just changed it.
device::BufferRef result_in(const ir::Plan& plan, const Run& run, ir::BufferId id) {
  if (id == ir::kNoBuffer) return nullptr;
  const device::BufferRef& buffer = run.storage[id].buffer;
  if (buffer->ownership() != device::Ownership::external ||
      std::ranges::count(plan.overwritten, id) != 0)
    return buffer;
  return copy_to(ir::kCpu, *buffer,
                 device::Region::of_bytes(0, ir::evaluate(plan.buffer_bytes[id], run.slots)));
}

void evaluate_pending(const std::vector<ValueRef>& values, Caching caching) {
  Snapshot snapshot(values, Snapshot::Reach::evaluation);
  LazyGraph lazy(snapshot);
  const std::vector<ir::NodeId> outputs = lazy.graph.outputs;
  const std::vector<ir::NodeId> held = lazy.graph.held;
  std::vector<Snapshot::Entry>& entries = snapshot.entries;
  const Sites sites = [&](int origin) -> const Site& { return entries[origin].value->site(); };
  const Target target = current_target();
  const bool strict = caching == Caching::cached && is_strict();
  if (switches().check_nan) {
    // The checks themselves may fall back.
    if (strict) require_no_fallback(plan_for(lazy.graph, target, sites), sites);
    lazy.graph = with_nan_checks(lazy.graph, sites);
  }
  const std::shared_ptr<const Program> program =
      caching == Caching::cached
          ? plan_cache().program_for(std::move(lazy.graph), target, sites)
          : std::make_shared<const Program>(plan_for(lazy.graph, target, sites), target, sites);

  Claims claims;
  Run run{{},
          lazy.slots,
          sites,
          [&](ir::BufferId id) { return claims.add(entries[lazy.parameters[id]].value); },
          num_threads()};
  for (const int entry : lazy.parameters) run.storage.push_back({std::move(entries[entry].buffer)});
  if (strict && !switches().check_nan) require_no_fallback(program->plan(), run.site);
  execute(*program, run);
  if (caching == Caching::cached) {
    count_fallbacks(program->plan(), sites);
    const auto computes = [](const ir::Step& step) {
      return step.action != ir::Step::Action::transfer;
    };
    if (std::ranges::any_of(program->plan().steps, computes)) note_evaluation(current_site());
  }

  // Whatever can fail comes before the first value changes.
  const ir::Plan& plan = program->plan();
  std::vector<std::pair<Value*, device::BufferRef>> results;
  results.reserve(outputs.size() + held.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    results.emplace_back(entries[outputs[i]].value.get(), result_in(plan, run, plan.outputs[i]));
  for (std::size_t i = 0; i < held.size(); ++i)
    results.emplace_back(entries[held[i]].value.get(), result_in(plan, run, plan.held[i]));
  for (const auto& [entry, slot] : lazy.measures)
    entries[entry].value->set_measured(lazy.slots[slot]);
  // A measure is installed before anything that mentions it, as it comes first in the graph.
  for (auto& [value, buffer] : results)
    buffer ? value->install(std::move(buffer)) : value->pass_over();
  claims.succeed();
}

}  // namespace

void evaluate(const std::vector<ValueRef>& values, Caching caching) {
  if (std::ranges::all_of(values,
                          [](const ValueRef& v) { return v->state() == Value::State::ready; }))
    return;
  const SiteScope scope(Site{});  // A comparison of sizes may lead here without one.
  current_site().with_memory_errors([&] { evaluate_pending(values, caching); });
}

}  // namespace lt::runtime
