#pragma once

// A node with an effect must run exactly once and in order. Lazy code may compute a value late,
// twice or never, so it evaluates such a node as soon as it is recorded.

#include <vector>

#include "ir/primitives/collective.h"
#include "record/random_stream.h"
#include "record/value.h"

namespace lt::record {

/// Evaluates, in one plan, nodes with effects that have just been recorded, or results of those. A
/// trace does nothing. If they communicate, the other ranks learn of any error.
void run_effects(const std::vector<ValueRef>& values, bool communicates, Streams streams = {});

/// Records a collective on each operand, and runs them. `rows` is as for `collective_operation`.
std::vector<ir::Expr> run_collectives(std::span<const ir::Collective> collectives,
                                      ir::Operands operands, const Dim& rows = 0);
inline ir::Expr run_collective(const ir::Collective& collective, const ir::Expr& operand,
                               const Dim& rows = 0) {
  return run_collectives({&collective, 1}, {&operand, 1}, rows)[0];
}

/// Asks the other ranks now, even while tracing. So they decide alike which collectives a gradient
/// passes through.
bool holds_on_any_rank(bool own, const Site& site);

/// Records a node of a finished graph again. Lazy code, which does that only for a gradient,
/// refuses a body with an effect.
ValueRef record_again(const ir::Operation& operation, std::vector<ValueRef> inputs,
                      const Site& site, Provenance provenance = {});
[[noreturn]] void fail_effect_in_gradient();

}  // namespace lt::record
