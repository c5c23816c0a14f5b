#include <lt/explain.h>

#include "record/measure.h"
#include "runtime/diagnostics/outline.h"
#include "runtime/function/compiled_function.h"
#include "runtime/lazy/lazy_graph.h"

namespace lt {

std::string explain(const Function& function, Location where) {
  const record::SiteScope scope("explain", where);
  const auto& compiled = runtime::CompiledFunction::of(function, {"explain", where});

  return to_string(runtime::Outline(compiled.program().plan(), compiled.sites()));
}

std::string explain(const std::vector<Tensor>& tensors, Location where) {
  const record::SiteScope scope("explain", where);
  const record::Snapshot snapshot(record::pending_values(tensors),
                                  record::Snapshot::Reach::evaluation);
  const runtime::LazyGraph lazy(snapshot);
  const record::Sites sites(
      [&](int node) -> const record::Site& { return snapshot.entries[node].value->site(); });
  const ir::Plan plan = plan_for(lazy.graph, runtime::current_target(), sites);

  // Slots show their numbers, except those that the plan has yet to measure.
  std::vector<Dim> slots(lazy.slots.begin(), lazy.slots.end());
  for (std::size_t i = 0; i < lazy.measures.size(); ++i) {
    const auto [entry, slot] = lazy.measures[i];
    slots[slot] = ir::slot_symbol(slot, ir::as_factor(lazy.graph[entry].defined_symbol())->range,
                                  record::measure_name(i));
  }
  return to_string(
      runtime::Outline(plan, sites, [&](const Dim& size) { return ir::with_slots(size, slots); }));
}

}  // namespace lt
