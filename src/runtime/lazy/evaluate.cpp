#include "record/evaluate.h"

#include <lt/runtime.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "passes/passes.h"
#include "record/devices.h"
#include "record/measure.h"
#include "runtime/diagnostics/findings.h"
#include "runtime/diagnostics/nan_checks.h"
#include "runtime/execution/execute.h"
#include "runtime/lazy/lazy_graph.h"
#include "runtime/lazy/plan_cache.h"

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
  return record::copy_to(
      buffer->device(), *buffer,
      device::Region::of_bytes(0, ir::evaluate(plan.buffer_bytes[id], run.slots)));
}

/// Drops each of the caller's writes that takes its data from a node that has refused its own. What
/// follows such a write then sees the old elements, as if the write had thrown at its call.
void drop_refused_writes(const record::Snapshot& snapshot, int refusing) {
  std::unordered_set<const record::Value*> refused = {snapshot.entries[refusing].value.get()};
  const auto is_refused = [&](int i) { return refused.contains(snapshot.entries[i].value.get()); };
  for (const record::Snapshot::Entry& entry : std::span(snapshot.entries).subspan(refusing + 1)) {
    if (entry.inputs.empty() && entry.value->state() != record::Value::State::pending) continue;
    bool has_bad_data = entry.inputs.size() > 1 &&
                        std::ranges::any_of(std::span(entry.inputs).subspan(1), is_refused);
    for_each_symbolic(entry.value->operation(), [&](const Dim& size) {
      if (entry.is_dropped) return;
      record::for_each_pending_measure(size, [&](const record::ValueRef& measure) {
        has_bad_data = has_bad_data || refused.contains(measure.get());
      });
    });
    const bool is_dropped = has_bad_data && entry.value->drop();
    // For a write, this is the old value, and dropping the write does not make that any better.
    const bool has_bad_base = (!entry.inputs.empty() && is_refused(entry.inputs[0])) ||
                              (is_dropped && refused.contains(entry.fallback));
    if (has_bad_base || (has_bad_data && !is_dropped)) refused.insert(entry.value.get());
  }
}

/// If this line has evaluated the same graph with other sizes before: a program for any sizes. Its
/// slots then replace those of `lazy`. Null if the graph is better compiled as it is.
std::shared_ptr<const Program> program_for_any_sizes(const record::Snapshot& snapshot,
                                                     LazyGraph& lazy, const Target& target,
                                                     const record::Sites& sites) {
  if (!target.optimize || switches().check_nan) return nullptr;
  ir::Graph recorded = lazy.as_recorded(snapshot);
  const SizeSample sample(recorded);
  if (!sample.may_share) return nullptr;
  SizeHistory& history = plan_cache().size_history();
  const SizeHistory::FamilyId family =
      ir::mix(sample.structure, record::current_site().where.line());
  try {
    std::optional<SizeHistory::Match> match = history.pattern_for(family, recorded, sample);
    if (!match) return nullptr;
    LazyGraph generic(std::move(recorded), sample.rests, *match->pattern, std::move(match->slots));
    std::shared_ptr<const Program> program = plan_cache().find(generic.graph, target);
    const bool was_cached = program != nullptr;
    if (!was_cached) {
      passes::verify(generic.graph);
      program = plan_cache().program_for(std::move(generic.graph), target, sites);
    }
    history.note_outcome(family, was_cached);
    lazy.slots = std::move(generic.slots);
    lazy.measures = std::move(generic.measures);
    return program;
  } catch (const Error&) {
    // The guess has put a symbol where a primitive needs a number, or missed that two are equal.
    history.note_outcome(family, /*has_saved_compile=*/false);
    return nullptr;
  }
}

/// It uses up the graph of `lazy`.
std::shared_ptr<const Program> cached_program(const record::Snapshot& snapshot, LazyGraph& lazy,
                                              const Target& target, const record::Sites& sites) {
  if (auto exact = plan_cache().find(lazy.graph, target)) return exact;
  if (auto generic = program_for_any_sizes(snapshot, lazy, target, sites)) return generic;
  return plan_cache().program_for(std::move(lazy.graph), target, sites);
}

enum class Asker : std::uint8_t { caller, library };

void evaluate_pending(const std::vector<record::ValueRef>& values, record::Caching caching,
                      Asker asker, record::Streams streams = {}) {
  fail_if_stopped();
  record::Snapshot snapshot(values, record::Snapshot::Reach::evaluation);
  LazyGraph lazy(snapshot);
  const std::vector<ir::NodeId> outputs = lazy.graph.outputs;
  const std::vector<ir::NodeId> held = lazy.graph.held;
  std::vector<record::Snapshot::Entry>& entries = snapshot.entries;
  const record::Sites sites(
      [&](int node) -> const record::Site& { return entries[node].value->site(); });
  const Target target = current_target();
  const bool strict = caching == record::Caching::cached && record::is_strict();
  if (switches().check_nan) {
    // The checks themselves may fall back.
    if (strict) require_no_fallback(plan_for(lazy.graph, target, sites), sites);
    lazy.graph = with_nan_checks(lazy.graph, sites);
  }
  const std::shared_ptr<const Program> program =
      caching == record::Caching::cached
          ? cached_program(snapshot, lazy, target, sites)
          : std::make_shared<const Program>(plan_for(std::move(lazy.graph), target, sites), target,
                                            sites);

  const ir::Plan& plan = program->plan();
  if (strict && !switches().check_nan) require_no_fallback(plan, sites);
  std::vector<std::pair<record::Value*, device::BufferRef>> results;
  results.reserve(outputs.size() + held.size());

  Transaction transaction;
  const auto claim = [&](ir::BufferId id, device::Buffer& buffer) {
    return transaction.claim(entries[lazy.parameters[id]].value, buffer);
  };
  Run run{{}, lazy.slots, sites, std::cref(claim), &transaction, num_threads()};
  run.streams = streams;
  run.is_strict = strict;
  for (ir::BufferId id = 0; id < std::ssize(lazy.parameters); ++id) {
    record::Snapshot::Entry& entry = entries[lazy.parameters[id]];
    run.storage.push_back({std::move(entry.buffer)});
    // `result_in` may have to copy it.
    if (entry.value->is_external() && std::ranges::count(plan.overwritten, id) == 0)
      run.may_fail_later = true;
  }
  if (caching == record::Caching::cached) {
    count_fallbacks(plan, sites);
    const auto computes = [](const ir::Step& step) { return step.action != ir::Action::transfer; };
    if (asker == Asker::caller && std::ranges::any_of(plan.steps, computes))
      note_evaluation(record::current_site());
  }
  try {
    execute(*program, run);
  } catch (const Error&) {
    if (!run.refusing_origin || asker != Asker::caller) throw;
    // The host gets one chance to raise its limit.
    if (!run.is_over_limit || entries[run.refusing_origin->node].value->note_over_limit())
      drop_refused_writes(snapshot, run.refusing_origin->node);
    throw;
  }

  // Whatever can fail comes before the first value changes.
  for (std::size_t i = 0; i < outputs.size(); ++i)
    results.emplace_back(entries[outputs[i]].value.get(), result_in(plan, run, plan.outputs[i]));
  for (std::size_t i = 0; i < held.size(); ++i)
    results.emplace_back(entries[held[i]].value.get(), result_in(plan, run, plan.held[i]));
  for (const auto& [entry, slot] : lazy.measures)
    entries[entry].value->set_measured(lazy.slots[slot]);
  // A measure is installed before anything that mentions it, as it comes first in the graph.
  for (auto& [value, buffer] : results)
    buffer ? value->install(std::move(buffer)) : value->note_left_pending();
  transaction.commit();
}

bool are_ready(const std::vector<record::ValueRef>& values) {
  return std::ranges::all_of(
      values, [](const record::ValueRef& v) { return v->state() == record::Value::State::ready; });
}

}  // namespace

}  // namespace lt::runtime

namespace lt::record {

using runtime::are_ready;
using runtime::Asker;

void evaluate(const std::vector<ValueRef>& values, Caching caching, Streams streams) {
  if (are_ready(values)) return;
  const SiteScope scope(Site{});  // A comparison of sizes may lead here without one.
  current_site().with_memory_errors(
      [&] { evaluate_pending(values, caching, Asker::caller, streams); });
}

bool try_evaluate(const std::vector<ValueRef>& values) noexcept try {
  if (!are_ready(values)) evaluate_pending(values, Caching::cached, Asker::library);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace lt::record
