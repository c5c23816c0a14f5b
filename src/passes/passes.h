#pragma once

// The passes, in the order that they run. Each has a file of its own name.

#include <functional>

#include "ir/abilities.h"
#include "ir/graph.h"
#include "ir/plan.h"

namespace lt::passes {

/// Runs every shape rule again and checks the wiring. Throws an internal error if anything is off.
void verify(const ir::Graph& graph);
/// Checks that each step reads only what has been written and not yet released.
void verify(const ir::Plan& plan);

using Devices = std::function<const ir::Abilities&(ir::DeviceId)>;

/// Why the device does not take the node, or nothing if it does.
std::string refusal(const ir::Graph& graph, const ir::Node& node, const ir::Abilities& device);

/// Replaces a large primitive that its device does not take by its definition, if the device takes
/// all of that.
ir::Graph decompose(const ir::Graph& graph, const Devices& devices);

/// Turns views into single steps of index arithmetic, and writes into values or pure updates.
///
///     %1 = view %0 at 0 by [1, 4] : f32[4, 3]
///     %3 = write %0, %2 at 0 by [1, 4] : f32[3, 4]   ->   %3 = view %2 at 0 by [1, 3] : f32[3, 4]
ir::Graph functionalize(const ir::Graph& graph);

/// Merges equal nodes, drops idle conversions and masks some updates. Every bit is kept.
///
///     %1 = exp %0
///     %2 = exp %0        ->   %1 = exp %0
///     %3 = add %1, %2         %2 = add %1, %1
ir::Graph simplify(const ir::Graph& graph);

/// Drops the nodes that no output needs.
ir::Graph remove_dead_code(const ir::Graph& graph);

/// Moves to the CPU the nodes that their device does not take, and such cheap ones as saves
/// transfers. Afterwards only a `transfer` or a `measure` reads from another device.
///
///     %1 = argsort %0 on 1      ->   %1 = transfer %0
///                                    %2 = argsort %1
///                                    %3 = transfer %2 on 1
ir::Graph partition(ir::Graph graph, const Devices& devices, std::vector<ir::Fallback>& fallbacks);

/// Groups nodes into kernels. Without `merge`, every computing node is a kernel of its own.
///
///     %2 = add %0, %1
///     %3 = reduce_sum %2      ->   one loop, which loads %0 and %1 and stores %5
///     %5 = div %2, (view %3)
ir::Plan fuse(const ir::Graph& graph, bool merge, const Devices& devices);

/// Decides when each buffer is allocated and released, and which take the memory of another.
///
///     b1 = update(copy of b0)      ->   update b0 in place, if nothing reads it later
ir::Plan plan_memory(ir::Plan plan);

struct Options {
  bool optimize = true;  ///< Off, only what is needed to run at all: the reference for tests.
  Devices devices;
  /// If set, they see what each pass gives, with its name.
  std::function<void(std::string_view, const ir::Graph&)> show_graph{};
  std::function<void(std::string_view, const ir::Plan&)> show_plan{};
};

/// All of the above, with `verify` after each but `fuse` unless NDEBUG is defined.
ir::Plan lower(const ir::Graph& graph, const Options& options);

}  // namespace lt::passes
