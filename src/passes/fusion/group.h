#pragma once

// The two halves of fusion: deciding which kernel computes what, and writing each kernel down.

#include <vector>

#include "ir/graph/graph.h"
#include "ir/plan/plan.h"
#include "ir/primitives/structural.h"
#include "passes/device_query.h"
#include "passes/passes.h"

namespace lt::passes {

inline constexpr int kNone = -1;

/// One element of a node that a loop needs at each of its points.
struct Element {
  enum class Source : std::uint8_t {
    computed,  ///< From `operands`. A gather's are its lookup and then the element looked up.
    loaded,    ///< From the node's buffer.
    lookup,    ///< Not an element of the gather `node`, but its checked index. It gives a value to
               ///< the `looked_up` symbol that has this element's number.
  };

  ir::NodeId node = ir::kNoNode;
  Dim index;          ///< In the node's row-major order, over the group's axes.
  int guard = kNone;  ///< The lookup without whose success this must touch no memory.
  Source source = Source::loaded;
  std::vector<int> operands{};
};

struct Store {
  ir::NodeId node = ir::kNoNode;  ///< Whose buffer.
  Dim index;
  int element = kNone;
};

/// The work of one kernel: a loop, a large primitive, or one of those with a loop as its epilogue.
struct Group {
  ir::NodeId root = ir::kNoNode;  ///< The last of its nodes, in whose place it runs.

  Shape extents{};
  std::vector<Dim> axes{};
  int row = kNone;  ///< The axis that reductions run along.
  std::vector<Element> elements{};
  std::vector<Store> stores{};

  /// The large primitive that it is expected to become the epilogue of, before that is met.
  ir::NodeId expected_large = ir::kNoNode;
  ir::NodeId large = ir::kNoNode;
  std::vector<Placement> placements{};
  std::vector<ir::NodeId> results{};  ///< The `result` nodes of `large` that are needed.

  ir::FusionBoundary boundary{};
};

/// In the order that they must run.
std::vector<Group> form_groups(const ir::Graph& graph, bool merge, const Devices& devices);

/// `buffers` gives the buffer of each node that has one.
ir::Step write_step(const ir::Graph& graph, Group group, const std::vector<ir::BufferId>& buffers,
                    const Devices& devices);

}  // namespace lt::passes
