#include <utility>

#include "passes/passes.h"

namespace lt::passes {
namespace {

#ifdef NDEBUG
constexpr bool kVerify = false;
#else
constexpr bool kVerify = true;
#endif

ir::Graph after(std::string_view pass, ir::Graph result, const Options& options) {
  if (options.show_graph) options.show_graph(pass, result);
  if (kVerify) verify(result);
  return result;
}

}  // namespace

ir::Plan lower_expanded(ir::Graph graph, const Options& options) {
  graph = after("decompose", decompose(std::move(graph), options.devices), options);
  graph = after("functionalize", functionalize(std::move(graph)), options);
  if (options.optimize) graph = after("simplify", simplify(std::move(graph)), options);
  graph = after("remove_dead_code", remove_dead_code(std::move(graph)), options);
  std::vector<ir::Fallback> fallbacks;
  graph = after("partition", partition(std::move(graph), options.devices, fallbacks), options);

  ir::Plan plan = fuse(graph, options);
  plan.fallbacks.insert(plan.fallbacks.begin(), fallbacks.begin(), fallbacks.end());
  if (options.show_plan) options.show_plan("fuse", plan);
  if (options.optimize)
    plan = sink_overwrites(start_collectives_early(order_steps(std::move(plan))));
  plan = plan_memory(std::move(plan));
  if (options.show_plan) options.show_plan("plan_memory", plan);
  if (kVerify) verify(plan);
  return plan;
}

ir::Plan lower(ir::Graph graph, const Options& options) {
  if (kVerify) verify(graph);
  if (graph.precision >= Precision::bf16)
    graph = after("narrow_weights", narrow_weights(std::move(graph)), options);
  if (options.optimize)
    graph = after("choose_layouts", choose_layouts(std::move(graph), options.devices), options);
  auto [rest, setup] =
      hoist(after("expand", expand(std::move(graph), options.devices), options), options);
  ir::Plan plan = lower_expanded(after("hoist", std::move(rest), options), options);
  if (setup) {
    plan.setup = std::make_shared<ir::Plan>(
        lower_expanded(std::move(*setup), {options.optimize, options.devices}));
  }
  return plan;
}

}  // namespace lt::passes
