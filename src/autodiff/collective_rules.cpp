// The loss is the sum of all ranks' losses, so a cotangent goes back to each rank that has given an
// element.

#include "autodiff/rules.h"
#include "base/types.h"
#include "device/ranks/world.h"
#include "record/effects.h"

namespace lt::autodiff {
namespace {

Expr operand_cotangent(const Node& node) {
  using enum ir::CollectiveKind;
  const auto& forward = node.as<ir::Collective>();
  const Expr g = node.cotangent().to(arithmetic_type(node.cotangent().dtype()));
  // The signature keeps it from passing for another rank's forward collective.
  const auto run = [&](ir::CollectiveKind kind, const Dim& rows) {
    return record::run_collective({.kind = kind, .signature = ~forward.signature}, g, rows);
  };
  if (forward.kind == all_gather) return run(reduce_scatter, node[0].shape()[0]);
  if (forward.kind == reduce_scatter) return run(all_gather, node[0].shape()[0]);
  const Expr total = run(all_reduce, 0);
  const bool has_given =
      forward.kind == all_reduce || forward.root == ranks::World::open()->transport().rank;
  return has_given ? total : total.like(0);
}

constexpr std::array kRules = {
    Rule{&prim::collective,
         [](const Node& node) { node.add(0, operand_cotangent(node).to(node[0].dtype())); }},
};

}  // namespace

std::span<const Rule> collective_rules() { return kRules; }

}  // namespace lt::autodiff
