#include <utility>

#include "passes/passes.h"

namespace lt::passes {
namespace {

#ifdef NDEBUG
constexpr bool kVerify = false;
#else
constexpr bool kVerify = true;
#endif

}  // namespace

ir::Plan lower(const ir::Graph& graph, const Options& options) {
  ir::Graph current;
  const auto after = [&](std::string_view pass, ir::Graph result) {
    current = std::move(result);
    if (options.show_graph) options.show_graph(pass, current);
    if (kVerify) verify(current);
  };
  if (kVerify) verify(graph);
  after("decompose", decompose(graph, options.devices));
  after("functionalize", functionalize(current));
  if (options.optimize) after("simplify", simplify(current));
  after("remove_dead_code", remove_dead_code(current));
  std::vector<ir::Fallback> fallbacks;
  after("partition", partition(std::exchange(current, {}), options.devices, fallbacks));
  ir::Plan plan = fuse(current, options.optimize, options.devices);
  plan.fallbacks = std::move(fallbacks);
  if (options.show_plan) options.show_plan("fuse", plan);
  plan = plan_memory(std::move(plan));
  if (options.show_plan) options.show_plan("plan_memory", plan);
  if (kVerify) verify(plan);
  return plan;
}

}  // namespace lt::passes
