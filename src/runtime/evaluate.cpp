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

constexpr std::size_t kMostCachedPlans = 1024;
constexpr std::size_t kMostCachedNodes = 100'000;

PlanCache& plan_cache() {
  // Never destroyed: a static object of the host may evaluate a tensor while the process exits.
  static PlanCache& cache = *new PlanCache(kMostCachedPlans, kMostCachedNodes);
  return cache;
}

}  // namespace

void evaluate(const std::vector<ValueRef>& values, Caching caching) {
  if (std::ranges::all_of(values,
                          [](const ValueRef& v) { return v->state() == Value::State::ready; }))
    return;
  Snapshot snapshot(values, Snapshot::Reach::evaluation);
  LazyGraph lazy(snapshot);
  const std::vector<ir::NodeId> outputs = lazy.graph.outputs;
  const std::vector<ir::NodeId> held = lazy.graph.held;
  std::vector<Snapshot::Entry>& entries = snapshot.entries;
  const Sites sites = [&](int origin) -> const Site& { return entries[origin].value->site(); };
  if (switches().check_nan) lazy.graph = with_nan_checks(lazy.graph, sites);
  const Target target = current_target();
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
  if (caching == Caching::cached && is_strict()) require_no_fallback(program->plan(), run.site);
  execute(*program, run);
  if (caching == Caching::cached) {
    count_fallbacks(program->plan(), sites);
    note_evaluation(current_site());
  }

  // A measure is installed before anything that mentions it, as it comes first in the graph.
  for (const auto& [entry, slot] : lazy.measures)
    entries[entry].value->set_measured(lazy.slots[slot]);
  const auto install = [&](const std::vector<ir::NodeId>& nodes,
                           const std::vector<ir::BufferId>& buffers) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      Value& value = *entries[nodes[i]].value;
      buffers[i] == ir::kNoBuffer ? value.pass_over()
                                  : value.install(run.storage[buffers[i]].buffer);
    }
  };
  install(outputs, program->plan().outputs);
  install(held, program->plan().held);
}

}  // namespace lt::runtime
