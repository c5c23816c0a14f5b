#pragma once

// Recording a finished graph again: to inline a function, or to differentiate a body.

#include <span>
#include <vector>

#include "base/function_ref.h"
#include "ir/graph/graph.h"
#include "record/random_stream.h"
#include "record/value.h"

namespace lt::record {

struct Replay {
  const ir::Graph* graph;
  /// Gives the value of the parameter with this index. Its shape may be spelt differently.
  FunctionRef<ValueRef(const ir::Node&)> parameter;
  FunctionRef<Site(ir::Origin)> site;
  /// In lazy code: those whose positions the slots hold.
  Streams streams{};
};

/// Records the graph's nodes and size checks, and returns its outputs. It fills in the slots that
/// nodes define.
std::vector<ValueRef> replay(const Replay& source, std::vector<Dim>& slots);

/// The same elements under sizes that are equal to its own at run time.
ValueRef with_shape(ValueRef value, const Shape& shape);

}  // namespace lt::record
