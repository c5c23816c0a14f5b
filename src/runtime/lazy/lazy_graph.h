#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph/graph.h"
#include "record/graphs/snapshot.h"
#include "runtime/lazy/size_pattern.h"

namespace lt::runtime {

/// A snapshot as the compiler's input. Node i is entry i, and the caller's scalars and offsets, and
/// sizes from data, are slots, so that a graph which differs only in those finds the same plan.
struct LazyGraph {
  explicit LazyGraph(const record::Snapshot& snapshot);
  /// With the pattern's expressions for the numbers of the graph's `SizeSample`, which has `rests`.
  LazyGraph(ir::Graph recorded, std::span<const Dim> rests, const SizePattern& pattern,
            std::vector<std::int64_t> pattern_slots);

  /// The graph with the symbols, scalars and offsets of its snapshot in the place of slots.
  ir::Graph as_recorded(const record::Snapshot& snapshot) const;

  ir::Graph graph;
  std::vector<std::int64_t> slots;
  std::vector<int> parameters;  ///< The entry behind each.
  /// For each measure, its entry and its slot.
  std::vector<std::pair<int, std::int64_t>> measures;
};

}  // namespace lt::runtime
