#pragma once

// Asking a device whether it takes a node, and in which form.

#include <string>
#include <vector>

#include "ir/graph/graph.h"
#include "ir/plan/abilities.h"

namespace lt::passes {

/// An operand of a large primitive, as it lies in the buffer of a node.
struct Placement {
  ir::NodeId node = ir::kNoNode;
  ir::Layout layout;
  bool is_widened = false;  ///< That node has a half type, and the operand is `f32`.
};

/// Where a large node reads its operands: through the views before them and, if the device widens
/// half types itself, through those conversions too.
std::vector<Placement> place_operands(const ir::Graph& graph, const ir::Node& node,
                                      const ir::Abilities& device);

/// Gives the run-time sizes of a kernel their positions among the arguments of its launch.
struct Arguments {
  lt_number number(const Dim& size);
  std::vector<lt_number> numbers(const std::vector<Dim>& list);

  std::vector<Dim> sizes;
};

/// The kernel of a large node, without an epilogue. Its operands are buffers 0, 1 and so on, and
/// its results follow them.
ir::Kernel describe_kernel(const ir::Graph& graph, const ir::Node& node,
                           std::span<const Placement> placements, Arguments& arguments);

/// Why the device does not take the node, or nothing if it does.
std::string refusal(const ir::Graph& graph, const ir::Node& node, const ir::Abilities& device);

/// Whether the device can run a loop over the node's result in the same launch.
bool takes_epilogue(const ir::Graph& graph, const ir::Node& node,
                    std::span<const Placement> placements, const ir::Abilities& device);

}  // namespace lt::passes
