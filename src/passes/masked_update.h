#pragma once

#include "ir/graph/graph.h"
#include "ir/primitives/elementwise.h"
#include "ir/primitives/structural.h"

namespace lt::passes {

/// Whether `node` is a view of the update's old value, at the place that the update replaces.
inline bool views_target(const ir::Node& node, const ir::Node& update) {
  return node.op == prim::view && node.inputs[0] == update.inputs[0] &&
         node.attributes.equals(update.attributes);
}

/// An update makes its tensor go through memory. If it does cheap arithmetic on some columns of a
/// value that could otherwise be fused, this does that on all of them and selects, by a mask of one
/// row. Returns `kNoNode` if the update is not of that kind.
///
///     %2 = view %1 offset=3
///     %3 = neg %2                      ->   %3 = neg %1
///     %4 = update %1, %3 offset=3           %4 = select (columns 3 to 7), %3, %1
ir::NodeId as_masked_arithmetic(ir::Graph& graph, const ir::Node& update);

}  // namespace lt::passes
