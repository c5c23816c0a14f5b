#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "runtime/execution/program.h"
#include "runtime/lazy/size_history.h"

namespace lt::runtime {

/// The programs of the graphs that were evaluated most recently.
class PlanCache {
 public:
  PlanCache(std::size_t most_plans, std::size_t most_nodes)
      : most_plans_(most_plans), most_nodes_(most_nodes) {}

  /// Null unless an equal graph is here.
  std::shared_ptr<const Program> find(const ir::Graph& graph, const Target& target);
  /// Compiles the graph unless an equal one is here. No lock is held meanwhile.
  std::shared_ptr<const Program> program_for(ir::Graph graph, const Target& target,
                                             const record::Sites& sites);

  SizeHistory& size_history() { return size_history_; }

  void limit_plans(std::size_t most);
  void clear();

 private:
  struct Entry {
    std::uint64_t hash;
    ir::Graph graph;
    Target target;
    std::shared_ptr<const Program> program;
  };

  std::shared_ptr<const Program> find(std::uint64_t hash, const ir::Graph& graph,
                                      const Target& target);
  void trim(std::size_t most_plans);
  void drop_oldest();

  SizeHistory size_history_;
  std::size_t most_plans_;
  std::size_t most_nodes_;
  std::mutex mutex_;
  std::size_t nodes_ = 0;
  std::list<Entry> entries_;  ///< Most recently used first.
  std::unordered_multimap<std::uint64_t, std::list<Entry>::iterator> by_hash_;
};

/// That of lazy code.
PlanCache& plan_cache();

}  // namespace lt::runtime
