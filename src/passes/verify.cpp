#include <algorithm>

#include "base/ensure.h"
#include "ir/primitives/control_flow.h"
#include "ir/primitives/structural.h"
#include "passes/passes.h"

namespace lt::passes {

void verify(const ir::Graph& graph) {
  const auto is_foreign = [](const ir::Factor& factor) {
    return factor.is_symbol() && factor.kind != ir::Factor::Kind::slot;
  };
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    std::vector<const ir::TensorType*> types;
    for (const ir::NodeId input : node.inputs) {
      ensure(input >= 0 && input < id, "a node comes before its input");
      types.push_back(&graph[input].type);
    }
    ensure(same(ir::infer_type(node, types), node.type), "a node's type breaks its shape rule");
    ensure(node.op != prim::parameter || parameter_index(node) < std::ssize(graph.parameters),
           "a parameter is not listed");
    for_each_symbolic(node, [&](const Dim& size) {
      ensure(!ir::any_factor(size, is_foreign), "a size has a symbol that is no slot");
    });
    for (const ir::NodeId input : node.inputs) {
      ensure(graph[input].has_results() == (node.op == prim::result),
             "a primitive with several results is read other than through them");
    }
    if (has_bodies(node)) {
      for (const ir::BodyRef& body : node.as<ir::ControlFlow>().bodies) verify(body->graph);
    }
  }
  for (const ir::NodeId id : graph.outputs) {
    ensure(id >= 0 && id < graph.size(), "an output is missing");
  }
}

void verify(const ir::Plan& plan) {
  std::vector<bool> live(plan.buffer_bytes.size());
  std::fill_n(live.begin(), plan.parameters.size(), true);
  for (const ir::Step& step : plan.steps) {
    for (const ir::Access& access : step.accesses) {
      ensure(access.written || live[access.buffer], "a step reads a buffer that does not exist");
      ensure(access.starts_as == ir::kNoBuffer || live[access.starts_as],
             "a step copies a buffer that does not exist");
    }
    for (const ir::BufferId buffer : step.allocate) {
      ensure(!live[buffer], "a buffer is allocated twice");
      live[buffer] = true;
    }
    for (const ir::Access& access : step.accesses) {
      ensure(live[access.buffer], "a step writes a buffer that does not exist");
      ensure(step.action != ir::Action::launch || plan.buffer_devices[access.buffer] == step.device,
             "a kernel uses the memory of another device");
    }
    for (const ir::BufferId buffer : step.release) live[buffer] = false;
  }
  for (const ir::BufferId buffer : plan.outputs) ensure(live[buffer], "an output is not stored");
}

}  // namespace lt::passes
