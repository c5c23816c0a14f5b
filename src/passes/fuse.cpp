#include <algorithm>
#include <utility>

#include <ranges>
#include "ir/primitives/control_flow.h"
#include "ir/primitives/structural.h"
#include "passes/fusion/group.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

ir::DebugInfo debug_info_of(const ir::Graph& graph, const Group& group) {
  // Of several results, the one with the most dimensions says the most.
  const auto rank = [&](ir::NodeId id) { return graph[id].type.shape.size(); };
  const ir::NodeId result = group.results.empty()
                                ? group.root
                                : std::ranges::max(group.results | std::views::reverse, {}, rank);
  ir::DebugInfo info{{graph[group.root].origin}, graph[result].type, group.boundary};
  if (graph[result].op == prim::update) info.result = graph[graph[result].inputs[1]].type;
  if (group.large != ir::kNoNode) info.origins.push_back(graph[group.large].origin);
  for (const Element& element : group.elements) {
    // A view is recorded by its reader, and a constant may have been merged with anybody's.
    const ir::Node& node = graph[element.node];
    if (element.source == Element::Source::computed && node.op != prim::view &&
        node.kind() != ir::OpKind::generator)
      info.origins.push_back(node.origin);
  }
  std::ranges::sort(info.origins);
  info.origins.erase(std::ranges::unique(info.origins).begin(), info.origins.end());
  return info;
}

/// Gives the step of a node the plans of its bodies, whose fallbacks count as the whole plan's.
void add_bodies(const ir::Graph& graph, const ir::Node& node, const Options& options,
                ir::Plan& plan) {
  ir::Step& step = plan.steps.back();
  std::vector<bool> is_needed;
  for (const ir::KernelResult& result : step.kernel->results)
    is_needed.push_back(result.buffer != LT_NONE);
  is_needed.resize(node.as<ir::ControlFlow>().tensors);
  step.bodies = plan_bodies(graph, node, is_needed, options);
  for (const std::shared_ptr<ir::Plan>& body : step.bodies) {
    plan.fallbacks.insert(plan.fallbacks.end(), body->fallbacks.begin(), body->fallbacks.end());
    plan.transfers.insert(plan.transfers.end(), body->transfers.begin(), body->transfers.end());
  }
}

}  // namespace

ir::Plan fuse(const ir::Graph& graph, const Options& options) {
  ir::Plan plan;
  plan.checks = graph.checks;
  plan.parameters = graph.parameters;
  plan.buffer_bytes.resize(graph.parameters.size());
  plan.buffer_devices.resize(graph.parameters.size(), ir::kAnyDevice);
  std::vector<ir::BufferId> buffers(graph.nodes.size(), ir::kNoBuffer);
  const auto give_buffer = [&](ir::NodeId id) {
    buffers[id] = static_cast<ir::BufferId>(plan.buffer_bytes.size());
    plan.buffer_bytes.push_back(byte_count(graph[id].type));
    plan.buffer_devices.push_back(graph[id].device);
  };
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op != prim::parameter) continue;
    buffers[id] = static_cast<ir::BufferId>(parameter_index(graph[id]));
    plan.buffer_bytes[buffers[id]] = byte_count(graph[id].type);
    plan.buffer_devices[buffers[id]] = graph[id].device;
  }
  for (Group& group : form_groups(graph, options.optimize, options.devices)) {
    const ir::NodeId large = group.large;
    const bool has_epilogue = large != ir::kNoNode && !group.stores.empty();
    if (large != ir::kNoNode && !graph[large].has_results()) give_buffer(large);
    std::ranges::for_each(group.results, give_buffer);
    for (const Store& store : group.stores) give_buffer(store.node);
    const ir::Node& root = graph[group.root];
    if (root.op == prim::transfer)
      plan.transfers.push_back({root.type, graph[root.inputs[0]].device, root.device, root.origin});
    ir::DebugInfo info = debug_info_of(graph, group);
    plan.steps.push_back(write_step(graph, std::move(group), buffers, options.devices));
    plan.steps.back().debug_info = std::move(info);
    if (has_bodies(root)) add_bodies(graph, root, options, plan);
    // An epilogue may overwrite the primitive's own result, so no tensor gets to keep that.
    if (has_epilogue) buffers[large] = ir::kNoBuffer;
  }
  for (const ir::NodeId id : graph.outputs) plan.outputs.push_back(buffers[id]);
  for (const ir::NodeId id : graph.held) {
    plan.held.push_back(id == ir::kNoNode ? ir::kNoBuffer : buffers[id]);
  }
  return plan;
}

}  // namespace lt::passes
