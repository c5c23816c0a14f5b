#pragma once

#include <vector>

#include "ir/graph/graph.h"

namespace lt::passes {

/// What fusion must know about a node's ancestors before it meets them.
struct Facts {
  /// Computing it again costs less than storing and loading it.
  bool cheap = false;
  /// The update that overwrites something that it reads. Were it computed after that, the update
  /// would have to work on a copy.
  ir::NodeId deadline = 0;
  /// A reduction that it is, or is computed from element by element.
  ir::NodeId reduction = ir::kNoNode;
  /// About how many instructions an element takes, from the values that are in memory anyway.
  int work = 0;
  /// A large primitive that it is computed from element by element, and whose result reaches
  /// nothing except through this node. Stored, it would be that primitive's epilogue.
  ir::NodeId epilogue_of = ir::kNoNode;
  /// How many large primitives come before it.
  int larges_before = 0;
  /// The large argument of which it is the new value, if no node reads it.
  ir::NodeId replaces = ir::kNoNode;
};

std::vector<Facts> gather_facts(const ir::Graph& graph);

/// Whether an update's source may read the tensor being updated anywhere but at the very element
/// that it replaces.
bool source_overlaps(const ir::Graph& graph, const ir::Node& update);

}  // namespace lt::passes
