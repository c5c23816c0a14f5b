#include <algorithm>

#include "ir/primitives/control_flow.h"
#include "ir/primitives/elementwise.h"
#include "ir/primitives/structural.h"
#include "passes/device_query.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::NodeId;
using ir::OpKind;

/// What must hold of a node, besides that its inputs may move, for it to be moved out of its graph.
struct Mobility {
  /// Which parameters have the same elements on every run.
  std::vector<bool> parameters;
  /// Which slots it may mention.
  std::vector<bool> slots{};
  /// Whether the graph might never run, so that the node must not raise an error in its place, or
  /// take much more memory than is in use already.
  bool is_speculative = false;
};

/// Whether a large primitive's result could be far larger than its operands, like an outer product.
bool may_dwarf_operands(const ir::Graph& graph, const ir::Node& node) {
  constexpr std::int64_t kMostGrowth = 16;
  return node.is_large() && std::ranges::none_of(node.inputs, [&](NodeId input) {
           return ir::provably_le(ir::product(node.type.shape),
                                  ir::product(graph[input].type.shape) * kMostGrowth);
         });
}

/// For each node, whether it follows from its index and from values that a broadcast repeats. Such
/// a node may have far more elements than all that it is computed from.
std::vector<bool> find_expanded(const ir::Graph& graph) {
  std::vector<bool> expanded(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    if (node.is_large() || node.kind() == OpKind::parameter || node.kind() == OpKind::reduction)
      continue;
    expanded[id] = std::ranges::all_of(node.inputs, [&](NodeId input) { return expanded[input]; });
    if (node.op != prim::view) continue;
    const ir::Layout layout = layout_of(node);
    for (std::size_t i = 0; i < layout.sizes.size(); ++i)
      expanded[id] = expanded[id] || (ir::same(layout.strides[i], 0) && layout.sizes[i].max() > 1);
  }
  return expanded;
}

std::vector<bool> find_invariant(const ir::Graph& graph, const Mobility& mobility) {
  const auto ties_down = [&](const ir::Factor& factor) {
    return factor.is_symbol() &&
           (factor.id >= std::ssize(mobility.slots) || !mobility.slots[factor.id]);
  };
  std::vector<bool> invariant(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    bool may_move = node.op == prim::parameter
                        ? mobility.parameters[parameter_index(node)]
                        : std::ranges::all_of(node.inputs, [&](NodeId i) { return invariant[i]; });
    if (!may_move || node.op->action != ir::Action::launch || node.must_run()) continue;
    if (mobility.is_speculative && (node.may_fail() || may_dwarf_operands(graph, node))) continue;
    for_each_symbolic(
        node, [&](const Dim& size) { may_move = may_move && !ir::any_factor(size, ties_down); });
    invariant[id] = may_move;
  }
  return invariant;
}

/// How the nodes that stay read a value, from the least demanding way on.
enum class Demand : std::uint8_t {
  none,
  in_loop,
  widened_by_kernel,  ///< A large primitive reads the half type that it is converted from.
  in_buffer,
};

/// Whether an invariant node is better left where it is. Loops get views, widening conversions and
/// values that follow from their index for nothing, and a stored copy would be larger.
bool costs_nothing(const ir::Graph& graph, const ir::Node& node, Demand demand,
                   const ir::Abilities& device) {
  if (node.kind() == OpKind::parameter || node.kind() == OpKind::view || node.has_results())
    return true;
  if (node.op == prim::uninitialized) return true;
  if (demand == Demand::in_buffer) return false;
  const bool widens =
      node.op == prim::cast && size_of(node.type.dtype) > size_of(graph[node.inputs[0]].type.dtype);
  return node.kind() == OpKind::generator || (widens && refusal(graph, node, device).empty());
}

Demand demand_on_operands(const ir::Node& node, Demand own) {
  if (node.is_large() || (node.op == prim::cast && own == Demand::widened_by_kernel))
    return Demand::in_buffer;
  return node.kind() == OpKind::view ? own : Demand::in_loop;
}

/// The invariant nodes that are worth storing for readers that are not.
std::vector<NodeId> choose_hoisted(const ir::Graph& graph, const Mobility& mobility,
                                   const Devices& devices) {
  const std::vector<bool> invariant = find_invariant(graph, mobility);
  const std::vector<bool> expanded = find_expanded(graph);
  std::vector<Demand> demands(graph.nodes.size());
  for (const NodeId output : graph.outputs) demands[output] = Demand::in_loop;
  std::vector<NodeId> hoisted;
  for (NodeId id = graph.size(); id-- > 0;) {
    const ir::Node& node = graph[id];
    if (demands[id] == Demand::none && !node.must_run()) continue;
    const ir::Abilities& device = devices(node.device);
    const bool is_better_fused =
        expanded[id] && (demands[id] != Demand::in_buffer || mobility.is_speculative);
    if (invariant[id] && !is_better_fused && !costs_nothing(graph, node, demands[id], device)) {
      hoisted.push_back(id);
      continue;
    }
    // Asking the device is slow, and matters only if an operand is an invariant cast.
    const auto is_converted = [&](NodeId input) {
      while (graph[input].op == prim::view) input = graph[input].inputs[0];
      return invariant[input] && graph[input].op == prim::cast;
    };
    std::vector<Placement> placements;
    if (node.is_large() && std::ranges::any_of(node.inputs, is_converted))
      placements = place_operands(graph, node, device);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Demand demand = demand_on_operands(node, demands[id]);
      if (!placements.empty() && placements[i].is_widened) demand = Demand::widened_by_kernel;
      demands[node.inputs[i]] = std::max(demands[node.inputs[i]], demand);
    }
  }
  std::ranges::reverse(hoisted);
  return hoisted;
}

/// Copies the hoisted nodes, and all that they are computed from, through `place`. Then makes them
/// further parameters of `graph`. Returns where the copies are.
std::vector<NodeId> move_out(ir::Graph& graph, const std::vector<NodeId>& hoisted,
                             ir::Parameter parameter, FunctionRef<NodeId(ir::Node&)> place) {
  std::vector<bool> is_copied(graph.nodes.size());
  for (const NodeId id : hoisted) is_copied[id] = true;
  for (NodeId id = graph.size(); id-- > 0;) {
    for (const NodeId input : graph[id].inputs)
      is_copied[input] = is_copied[input] || is_copied[id];
  }
  std::vector<NodeId> copies(graph.nodes.size(), ir::kNoNode);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!is_copied[id]) continue;
    ir::Node copy = graph[id];
    for (NodeId& input : copy.inputs) input = copies[input];
    copies[id] = place(copy);
  }
  std::vector<NodeId> moved;
  for (const NodeId id : hoisted) {
    ir::Node& node = graph.nodes[id];
    node.op = prim::parameter;
    node.attributes = ir::ParameterIndex{std::ssize(graph.parameters)};
    node.inputs.clear();
    graph.parameters.push_back(parameter);
    moved.push_back(copies[id]);
  }
  return moved;
}

bool is_constant(const ir::Graph& graph, NodeId id) {
  while (graph[id].op == prim::view && !graph[id].attributes.is_symbolic())
    id = graph[id].inputs[0];
  return graph[id].op == prim::parameter && graph.parameters[parameter_index(graph[id])].constant;
}

/// A loop's body gives up all that is the same in every turn. A branch may not be taken, so it
/// gives up only what a function can compute when it is compiled.
Mobility mobility_in(const ir::Graph& body, const ir::Node& node, const ir::ControlFlow& flow) {
  Mobility mobility{.parameters = {}, .is_speculative = true};
  for (std::int64_t i = 0; i < std::ssize(body.parameters); ++i) {
    mobility.parameters.push_back(i >= flow.state + flow.sequences &&
                                  (node.op != prim::cond || body.parameters[i].constant));
  }
  if (node.op == prim::cond) return mobility;

  mobility.slots.assign(flow.slots.size(), true);
  std::fill_n(mobility.slots.begin(), flow.varying_sizes, false);
  const auto forbid = [&](const Dim& size) {
    ir::any_factor(size, [&](const ir::Factor& factor) {
      if (factor.is_symbol()) mobility.slots[factor.id] = false;
      return false;
    });
  };
  for (const ir::Node& part : body.nodes) {
    if (part.defines_symbol()) forbid(part.defined_symbol());
  }
  // A node must not run before a size check that protects it, so one that mentions a checked
  // symbol stays in the body.
  for (const ir::SizeCheck& check : body.checks) for_each_size(check, forbid);
  return mobility;
}

ir::Graph hoist_from_bodies(ir::Graph graph, const Options& options);

/// Appends to `graph` what the node's bodies give up, and adds that to its operands.
void hoist_from_bodies_of(ir::Graph& graph, ir::Node& node, const Options& options) {
  ir::ControlFlow flow = node.as<ir::ControlFlow>();
  std::vector<Dim> slots;
  slots.reserve(flow.slots.size());
  for (const ir::Constant& slot : flow.slots) slots.push_back(slot.bits);
  const auto place = [&](ir::Node& part) {
    if (part.op == prim::parameter) return node.inputs[parameter_index(part)];
    replace_symbolic(part, [&](const Dim& size) { return ir::with_slots(size, slots); });
    return graph.append(std::move(part));
  };

  std::vector<ir::Body> bodies;
  for (const ir::BodyRef& original : flow.bodies) {
    ir::Graph& body = bodies.emplace_back(*original).graph;
    body.parameters.resize(node.inputs.size());
    for (std::int64_t i = flow.state + flow.sequences; i < std::ssize(node.inputs); ++i)
      body.parameters[i].constant = is_constant(graph, node.inputs[i]);
    body = hoist_from_bodies(std::move(body), options);
    if (node.op == prim::cond && !options.is_function) continue;
    const std::vector<NodeId> hoisted =
        choose_hoisted(body, mobility_in(body, node, flow), options.devices);
    for (const NodeId id : move_out(body, hoisted, {}, place)) node.inputs.push_back(id);
  }
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    bodies[i].graph.parameters.resize(node.inputs.size());
    flow.bodies[i] = std::make_shared<ir::Body>(std::move(bodies[i]));
  }
  node.attributes = std::move(flow);
}

ir::Graph hoist_from_bodies(ir::Graph graph, const Options& options) {
  if (std::ranges::none_of(graph.nodes, [](const ir::Node& node) { return has_bodies(node); }))
    return graph;
  return ir::rewrite(std::move(graph), [&](ir::Graph& result, ir::Node& node, NodeId /*old_id*/) {
    if (has_bodies(node)) hoist_from_bodies_of(result, node, options);
    return result.append(std::move(node));
  });
}

}  // namespace

Hoisted hoist(ir::Graph graph, const Options& options) {
  if (options.optimize) graph = hoist_from_bodies(std::move(graph), options);
  if (!options.is_function) return {std::move(graph), {}};

  Mobility mobility;
  for (const ir::Parameter& parameter : graph.parameters)
    mobility.parameters.push_back(parameter.constant);
  const std::vector<NodeId> hoisted = choose_hoisted(graph, mobility, options.devices);
  if (hoisted.empty()) return {std::move(graph), {}};

  ir::Graph setup;
  setup.parameters.resize(graph.parameters.size());
  setup.outputs = move_out(graph, hoisted, {.constant = true}, [&](ir::Node& node) {
    node.device = ir::kCpu;
    return setup.append(std::move(node));
  });
  return {std::move(graph), std::move(setup)};
}

}  // namespace lt::passes
