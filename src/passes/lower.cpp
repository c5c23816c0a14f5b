#include <utility>

#include "passes/passes.h"

namespace lt::passes {
namespace {

#ifdef NDEBUG
constexpr bool kVerify = false;
#else
constexpr bool kVerify = true;
#endif

ir::Graph checked(ir::Graph graph) {
  if (kVerify) verify(graph);
  return graph;
}

}  // namespace

ir::Plan lower(const ir::Graph& graph, const Options& options) {
  if (kVerify) verify(graph);
  ir::Graph current = checked(decompose(graph, options.devices));
  current = checked(functionalize(current));
  if (options.optimize) current = checked(simplify(current));
  current = checked(remove_dead_code(current));
  std::vector<ir::Fallback> fallbacks;
  current = checked(partition(std::move(current), options.devices, fallbacks));
  ir::Plan plan = plan_memory(fuse(current, options.optimize, options.devices));
  plan.fallbacks = std::move(fallbacks);
  if (kVerify) verify(plan);
  return plan;
}

}  // namespace lt::passes
