#pragma once

// The passes, in the order that they run. Each has a file of its own name.

#include <functional>
#include <string>
#include <string_view>

#include "ir/graph/graph.h"
#include "ir/plan/abilities.h"
#include "ir/plan/plan.h"

namespace lt::passes {

using Devices = std::function<const ir::Abilities&(ir::DeviceId)>;

struct Options {
  bool optimize = true;  ///< Off, only what is needed to run at all: the reference for tests.
  Devices devices;
  /// Whether the plan will run many times with the same constants, and so may have a `setup`.
  bool is_function = false;
  /// If set, they see what each pass gives, with its name.
  std::function<void(std::string_view, const ir::Graph&)> show_graph{};
  std::function<void(std::string_view, const ir::Plan&)> show_plan{};
};

/// Runs every shape rule again and checks the wiring. Throws an internal error if anything is off.
void verify(const ir::Graph& graph);
/// Checks that each step reads only what has been written and not yet released.
void verify(const ir::Plan& plan);

/// Under `Precision::bf16` or `int8`, rounds the frozen weights of the CPU's products. `hoist` then
/// moves that out of the function.
///
///     %2 = matmul %0, %1 (a constant)      ->   %2, %3 = the codes and scales of %1
///                                               %4 = quantized_matmul %0, %2, %3
ir::Graph narrow_weights(ir::Graph graph);

/// Computes on a transposed value in the order in which it is stored, and transposes the result
/// instead. So transpositions move towards the outputs, and those that meet cancel: between two
/// convolutions, everything has its channels last. Only nodes on the CPU are changed.
///
///     %1 = view %0 strides=[1, 8] : f32[8, 4]   ->   %1 = exp %0 : f32[4, 8]
///     %2 = exp %1                                    %2 = view %1 strides=[1, 8] : f32[8, 4]
ir::Graph choose_layouts(ir::Graph graph, const Devices& devices);

/// Replaces each composite that its device does not take by its definition, in bodies too. It also
/// gives the nodes of a body their device, and their origins within the whole graph.
///
///     %1 = relu %0      ->   %1 = fill value=0
///                            %2 = max %1, %0
ir::Graph expand(ir::Graph graph, const Devices& devices);

struct Hoisted {
  ir::Graph graph;
  std::optional<ir::Graph> setup;  ///< As for `Plan::setup`.
};

/// Moves work that would be repeated to where it is done once: out of the bodies of loops, and for
/// a function out of the graph altogether.
///
///     %1 = cast %0 (a constant) : f32[8, 8]      ->   %1 = parameter (a new constant) : f32[8, 8]
///     %3 = convolution %2, %1                         %3 = convolution %2, %1
Hoisted hoist(ir::Graph graph, const Options& options);

/// Replaces a large primitive that its device does not take by its definition, if the device takes
/// all of that.
///
///     %1 = count %0      ->   %1 = cast %0 : i64[n]
///                             %2 = reduce_sum %1
ir::Graph decompose(ir::Graph graph, const Devices& devices);

/// Turns views into single steps of index arithmetic, and writes into values or pure updates.
///
///     %2 = write %0, %1 strides=[1, 4] : f32[3, 4]   ->   %2 = view %1 strides=[1, 3] : f32[3, 4]
ir::Graph functionalize(ir::Graph graph);

/// Merges equal nodes, drops idle conversions and masks some updates. Every bit is kept.
///
///     %1 = exp %0
///     %2 = exp %0        ->   %1 = exp %0
///     %3 = add %1, %2         %2 = add %1, %1
ir::Graph simplify(ir::Graph graph);

/// Drops the nodes that no output needs and that have no effect.
ir::Graph remove_dead_code(ir::Graph graph);

/// Moves to the CPU the nodes that their device does not take, and such cheap ones as saves
/// transfers. Afterwards only a `transfer` or a `measure` reads from another device.
///
///     %1 = argsort %0 on 1      ->   %1 = transfer %0
///                                    %2 = argsort %1
///                                    %3 = transfer %2 on 1
ir::Graph partition(ir::Graph graph, const Devices& devices, std::vector<ir::Fallback>& fallbacks);

/// Groups nodes into kernels. Unless it is to optimise, each computing node gets one of its own.
///
///     %2 = add %0, %1
///     %3 = reduce_sum %2      ->   one loop, which loads %0 and %1 and stores %5
///     %5 = div %2, (view %3)
ir::Plan fuse(const ir::Graph& graph, const Options& options);

/// The plans of a node's bodies, which `fuse` asks for. They take the node's operands, and may
/// overwrite a loop's state. A scan's plan takes its sequences whole, and has two more slots: the
/// number of turns, and the turn. For each result that `is_needed` and is stacked, it takes the
/// stack as a further parameter, and gives it back after the state with the turn's part written.
std::vector<std::shared_ptr<ir::Plan>> plan_bodies(const ir::Graph& graph, const ir::Node& node,
                                                   const std::vector<bool>& is_needed,
                                                   const Options& options);

/// Delays steps until their results are needed, if that lowers the peak of memory.
///
///     a = f(), b = g(), c = h(a), d = k(b, c)      ->   a = f(), c = h(a), b = g(), d = k(b, c)
ir::Plan order_steps(ir::Plan plan);

/// Runs only what a collective needs before it, so that the rest is computed while it is under way.
///
///     a = f(), b = g(), all_reduce(a), all_reduce(b)   ->   a = f(), all_reduce(a), b = g(), ...
ir::Plan start_collectives_early(ir::Plan plan);

/// Moves to the end the loops that give large arguments new values, as an optimiser's do. Nothing
/// can fail there, so they may overwrite the old values without saving them.
///
///     p2 = loop(p, g), h = matmul(x, p)      ->   h = matmul(x, p), p = loop(p, g) in place
ir::Plan sink_overwrites(ir::Plan plan);

/// Decides when each buffer is allocated and released, and which take the memory of another.
///
///     b1 = update(copy of b0)      ->   update b0 in place, if nothing reads it later
ir::Plan plan_memory(ir::Plan plan);

/// The passes from `decompose` on, with `verify` after each but `fuse` unless NDEBUG is defined.
ir::Plan lower_expanded(ir::Graph graph, const Options& options);
/// All of them.
ir::Plan lower(ir::Graph graph, const Options& options);

}  // namespace lt::passes
