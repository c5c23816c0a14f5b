#pragma once

// The parts of `expand`, for a pass that needs to see into some composites.

#include "passes/passes.h"

namespace lt::passes {

/// Whether the node is a composite that its device does not take whole.
bool must_expand(const ir::Graph& graph, const ir::Node& node, const Devices& devices);

/// Appends the node's definition, each node of which goes through `place`. `kNoNode` if it has
/// none.
ir::NodeId append_definition(ir::Graph& graph, const ir::Node& node,
                             FunctionRef<ir::NodeId(ir::Node&)> place);

}  // namespace lt::passes
