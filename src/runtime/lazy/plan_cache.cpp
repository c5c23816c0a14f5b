#include "runtime/lazy/plan_cache.h"

#include <iterator>
#include <utility>

#include "ir/primitives/control_flow.h"
#include "runtime/diagnostics/findings.h"

namespace lt::runtime {
namespace {

std::size_t nodes_of(const ir::Graph& graph) {
  std::size_t count = 0;
  for (const ir::Node& node : graph.nodes) count += node_count(node);
  return count;
}

}  // namespace

std::shared_ptr<const Program> PlanCache::find(const ir::Graph& graph, const Target& target) {
  const std::uint64_t key = hash(graph);
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Program> program = find(key, graph, target);
  if (program) ++counters().cache_hits;
  return program;
}

std::shared_ptr<const Program> PlanCache::program_for(ir::Graph graph, const Target& target,
                                                      const record::Sites& sites) {
  if (auto program = find(graph, target)) return program;
  const std::uint64_t key = hash(graph);
  const Clock::time_point start = Clock::now();
  auto program = std::make_shared<const Program>(plan_for(graph, target, sites), target, sites);
  note_compile(graph, sites, start);
  const std::scoped_lock lock(mutex_);
  if (auto faster = find(key, graph, target)) return faster;
  // In this order, a failed allocation leaves the cache as it was.
  std::list<Entry> fresh;
  fresh.push_front({key, std::move(graph), target, program});
  by_hash_.emplace(key, fresh.begin());
  nodes_ += nodes_of(fresh.front().graph);
  entries_.splice(entries_.begin(), fresh);
  trim(most_plans_);
  return program;
}

void PlanCache::limit_plans(std::size_t most) {
  const std::scoped_lock lock(mutex_);
  most_plans_ = most;
  trim(most);
}

void PlanCache::clear() {
  size_history_.clear();
  const std::scoped_lock lock(mutex_);
  trim(0);
}

void PlanCache::trim(std::size_t most_plans) {
  while (entries_.size() > most_plans || (entries_.size() > 1 && nodes_ > most_nodes_))
    drop_oldest();
}

std::shared_ptr<const Program> PlanCache::find(std::uint64_t hash, const ir::Graph& graph,
                                               const Target& target) {
  for (auto [candidate, end] = by_hash_.equal_range(hash); candidate != end; ++candidate) {
    const auto entry = candidate->second;
    if (entry->target != target || !same(entry->graph, graph)) continue;
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->program;
  }
  return nullptr;
}

void PlanCache::drop_oldest() {
  const auto oldest = std::prev(entries_.end());
  auto indexed = by_hash_.equal_range(oldest->hash).first;
  while (indexed->second != oldest) ++indexed;
  by_hash_.erase(indexed);
  nodes_ -= nodes_of(oldest->graph);
  entries_.erase(oldest);
}

PlanCache& plan_cache() {
  // Never destroyed: a static object of the host may evaluate a tensor while the process exits.
  static PlanCache& cache = *new PlanCache(/*most_plans=*/1024, /*most_nodes=*/100'000);
  return cache;
}

}  // namespace lt::runtime
