#pragma once

// Which values an evaluation stores besides those that it is asked for. One that stays pending
// keeps its inputs alive, and is computed again by whoever reads it next.

#include <vector>

#include "ir/graph/graph.h"
#include "record/graphs/snapshot.h"

namespace lt::runtime {

/// Says what the graph of this snapshot must store, what it may, and which buffers nobody will
/// miss.
void mark_results(const record::Snapshot& snapshot, ir::Graph& graph);

/// For each entry, whether it would still be alive if the roots had been evaluated.
std::vector<bool> find_survivors(const record::Snapshot& snapshot);

}  // namespace lt::runtime
