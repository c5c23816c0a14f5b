#include "record/effects.h"

#include "device/ranks/world.h"
#include "record/evaluate.h"
#include "record/recorder.h"

namespace lt::record {

void run_effects(const std::vector<ValueRef>& values, bool communicates, Streams streams) {
  if (context().is_tracing()) return;
  const auto run = [&] { evaluate(values, Caching::cached, streams); };
  communicates ? ranks::together(ranks::Caller::lazy_code, run) : run();
}

std::vector<ir::Expr> run_collectives(std::span<const ir::Collective> collectives,
                                      ir::Operands operands, const Dim& rows) {
  std::vector<ValueRef> nodes;
  std::vector<ir::Expr> results;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    nodes.push_back(
        record_node(collective_operation(collectives[i], rows), {value_of(operands[i])}));
    if (!context().is_tracing()) nodes.back()->pin(SiteScope::current_device());
    results.push_back(expr_of(nodes.back()));
  }
  run_effects(nodes, /*communicates=*/true);
  return results;
}

ValueRef record_again(const ir::Operation& operation, std::vector<ValueRef> inputs,
                      const Site& site, Provenance provenance) {
  if (operation.op == prim::collective) {
    const Shape& shape = operation.type.shape;
    return value_of(run_collective(operation.as<ir::Collective>(), expr_of(inputs[0]),
                                   shape.empty() ? 0 : shape[0]));
  }
  if (!context().is_tracing() && operation.has_effect()) fail_effect_in_gradient();
  ValueRef node = record_node(operation, std::move(inputs), provenance);
  node->set_nested_sites(site.nested);
  return node;
}

bool holds_on_any_rank(bool own, const Site& site) {
  bool any = false;
  site.blame([&] { any = ranks::vote(own); });
  return any;
}

void fail_effect_in_gradient() {
  fail(ErrorKind::unsupported,
       "there is no gradient for a body that draws random numbers or has a collective: do that "
       "outside");
}

}  // namespace lt::record
