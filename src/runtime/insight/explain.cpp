#include <lt/explain.h>

#include "runtime/compiled_function.h"
#include "runtime/insight/outline.h"
#include "runtime/lazy_graph.h"
#include "runtime/measure.h"

namespace lt {

std::string explain(const Function& function, Location where) {
  const runtime::SiteScope scope("explain", where);
  const auto& compiled = runtime::CompiledFunction::of(function, {"explain", where});
  const runtime::Program& program = compiled.program();
  return to_string(runtime::Outline(
      program.plan(), compiled.sites(),
      [&](std::size_t s) -> const ir::Kernel& { return *program.steps()[s].source; },
      std::identity()));
}

std::string explain(const std::vector<Tensor>& tensors, Location where) {
  const runtime::SiteScope scope("explain", where);
  const runtime::Snapshot snapshot(runtime::pending_values(tensors),
                                   runtime::Snapshot::Reach::evaluation);
  const runtime::LazyGraph lazy(snapshot);
  const runtime::Sites sites = [&](int origin) -> const runtime::Site& {
    return snapshot.entries[origin].value->site();
  };
  const ir::Plan plan = plan_for(lazy.graph, runtime::current_target(), sites);

  // Slots show their numbers, except those that the plan has yet to measure.
  std::vector<Dim> slots(lazy.slots.begin(), lazy.slots.end());
  for (std::size_t i = 0; i < lazy.measures.size(); ++i) {
    const auto [entry, slot] = lazy.measures[i];
    slots[slot] = ir::slot_symbol(slot, ir::as_factor(lazy.graph[entry].value)->range,
                                  runtime::measure_name(i));
  }
  return to_string(runtime::Outline(
      plan, sites, [&](std::size_t s) -> const ir::Kernel& { return plan.steps[s].kernel; },
      [&](const Dim& size) { return runtime::with_slots(size, slots); }));
}

}  // namespace lt
