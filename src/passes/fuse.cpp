#include <utility>

#include <algorithm>
#include "passes/fusion/group.h"
#include "passes/passes.h"

namespace lt::passes {

ir::Plan fuse(const ir::Graph& graph, bool merge, const Devices& devices) {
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
    if (graph[id].op != ir::Op::parameter) continue;
    buffers[id] = static_cast<ir::BufferId>(graph[id].option);
    plan.buffer_bytes[buffers[id]] = byte_count(graph[id].type);
    plan.buffer_devices[buffers[id]] = graph[id].device;
  }
  for (Group& group : form_groups(graph, merge, devices)) {
    const ir::NodeId large = group.large;
    const bool has_epilogue = large != ir::kNoNode && !group.stores.empty();
    if (large != ir::kNoNode && group.results.empty()) give_buffer(large);
    std::ranges::for_each(group.results, give_buffer);
    for (const Store& store : group.stores) give_buffer(store.node);
    const ir::Node& root = graph[group.root];
    if (root.op == ir::Op::transfer)
      plan.transfers.push_back({root.type, graph[root.inputs[0]].device, root.device, root.origin});
    plan.steps.push_back(write_step(graph, std::move(group), buffers, devices(root.device)));
    // Such a product is the kernel's own business, and is not kept even if somebody holds it.
    if (has_epilogue) buffers[large] = ir::kNoBuffer;
  }
  for (const ir::NodeId id : graph.outputs) plan.outputs.push_back(buffers[id]);
  for (const ir::NodeId id : graph.held) {
    plan.held.push_back(id == ir::kNoNode ? ir::kNoBuffer : buffers[id]);
  }
  return plan;
}

}  // namespace lt::passes
