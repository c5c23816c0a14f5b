#include <algorithm>
#include <utility>

#include "passes/fusion/group.h"
#include "passes/passes.h"

namespace lt::passes {
namespace {

ir::Story story_of(const ir::Graph& graph, const Group& group) {
  const ir::NodeId result = group.results.empty() ? group.root : group.results.back();
  ir::Story story{{graph[group.root].origin}, graph[result].type, group.stop};
  if (graph[result].op == ir::Op::update) story.result = graph[graph[result].inputs[1]].type;
  if (group.large != ir::kNoNode) story.origins.push_back(graph[group.large].origin);
  for (const Element& element : group.elements) {
    // A view is recorded by its reader, and a constant may have been merged with anybody's.
    const ir::Node& node = graph[element.node];
    if (element.source == Element::Source::computed && node.op != ir::Op::view &&
        kind_of(node.op) != ir::OpKind::generator)
      story.origins.push_back(node.origin);
  }
  std::ranges::sort(story.origins);
  story.origins.erase(std::ranges::unique(story.origins).begin(), story.origins.end());
  return story;
}

}  // namespace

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
    ir::Story story = story_of(graph, group);
    plan.steps.push_back(write_step(graph, std::move(group), buffers, devices(root.device)));
    plan.steps.back().story = std::move(story);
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
