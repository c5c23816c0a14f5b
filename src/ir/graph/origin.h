#pragma once

#include <compare>

namespace lt::ir {

/// Says which of the user's calls a node came from, without holding the call's name or line. Those
/// stay outside the graph, so that they are no part of the plan cache's key.
struct Origin {
  /// The origin of what has the origin `inner` in one of the bodies of this node.
  Origin nested(Origin inner) const { return {node, inside + 1 + inner.node}; }
  auto operator<=>(const Origin&) const = default;

  int node = 0;    ///< A position in the graph as it was recorded.
  int inside = 0;  ///< 0 for that node itself, and from 1 on for the nodes of its bodies.
};

}  // namespace lt::ir
