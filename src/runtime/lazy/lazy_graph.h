#pragma once

#include <cstdint>
#include <vector>

#include "ir/graph/graph.h"
#include "record/snapshot.h"

namespace lt::runtime {

/// A snapshot as the compiler's input. Node i is entry i, and the caller's scalars and offsets, and
/// sizes from data, are slots, so that a graph which differs only in those finds the same plan.
struct LazyGraph {
  explicit LazyGraph(const record::Snapshot& snapshot);

  ir::Graph graph;
  std::vector<std::int64_t> slots;
  std::vector<int> parameters;  ///< The entry behind each.
  /// For each measure, its entry and its slot.
  std::vector<std::pair<int, std::int64_t>> measures;
};

}  // namespace lt::runtime
