#pragma once

#include <unordered_set>

#include "ir/graph/graph.h"

namespace lt::passes {

/// The rule of `functionalize`, for a pass that needs its views composed as it goes.
class Functionalizer {
 public:
  /// The values that an update or a scatter has so far been applied to.
  using Edited = std::unordered_set<ir::NodeId>;

  /// Appends the node, or what takes its place.
  ir::NodeId append(ir::Graph& graph, ir::Node& node);

 private:
  Edited edited_;
};

}  // namespace lt::passes
